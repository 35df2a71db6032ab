/* What every page has around its content: a head, with its policy and styles, and its scripts. */
#pragma once

#include "reports/formats/markup.h"

/* The names of embedded files, and then NULL. */
struct document_files {
    const char *styles[8], *scripts[12];
};

/* Writes all up to the opening of the body. The title is untrusted. */
struct markup *document_open(FILE *out, const struct document_files *files, const char *title);

/* Writes the scripts, and ends as markup_finish() does. */
int document_close(struct markup *markup, const struct document_files *files);
