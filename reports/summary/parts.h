/* What the formats of a summary share. */
#pragma once

#include "analyze/findings/analysis.h"
#include "reports/formats/prose.h"
#include "reports/words/data_quality.h"

struct summary {
    struct analysis analysis;
    struct caveat_words caveats;
    char *subject;  /* "30.0 s of java 4242 on web-3, from ..." */
    char *platform; /* the JVM and the kernel, as far as they are known */
    bool tells_all;
};

int summary_write_prose(struct db *db, const struct summary *summary, bool markdown, FILE *out);
int summary_write_json(struct db *db, const struct summary *summary, FILE *out);

/* With --all, so many findings that have times are told, and then those that have none. */
size_t summary_told_count(const struct findings *findings);
void summary_tell_finding(struct prose *prose, const struct analysis *analysis, size_t at);

/* The lists beside the analysis, which are read as they are written: see lists.c. */
int summary_tell_vthread(struct db *db, struct prose *prose);
int summary_tell_events(struct db *db, struct prose *prose);
int summary_tell_methods(struct db *db, struct prose *prose);
int summary_json_events(struct db *db, struct json *json);
int summary_json_methods(struct db *db, struct json *json);
