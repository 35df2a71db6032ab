/* What a summary says, gathered once for each of its formats. */
#pragma once

#include <stdio.h>

#include "reports/trust.h"
#include "reports/verdict/verdict.h"

struct summary {
    struct verdict verdict;
    struct requests requests;
    struct trust trust;
    struct buffer subject;
    struct buffer platform; /* the JVM and the kernel, as far as they are known */
    struct buffer clocks;   /* how well a log's clock is known, as a phrase; or nothing */
    ARRAY(char *) life;     /* sentences about the virtual thread that the filter names */
    char *no_faults;        /* why faults were not recorded, or NULL if they were */
};

void summary_write_prose(struct summary *summary, bool markdown, FILE *out);
int summary_write_json(struct db *db, const struct summary *summary, FILE *out);
