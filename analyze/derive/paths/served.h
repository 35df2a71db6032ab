/* A request, with what its span tells of the threads that served it. */
#pragma once

#include "analyze/db/db.h"
#include "analyze/derive/clues/clue.h"

struct served {
    int64_t id, ts, end;
    int64_t held_span,
        held_after;  /* its span if TCP held its reply, and for how long after `end` */
    int64_t error;   /* of a log's times */
    bool is_delayed; /* only then is it worth a guess */
    bool is_unanswered, is_call;

    /* All 0 without a span. */
    bool is_undivided;
    int64_t read_ts;
    struct actor reader, writer;
    int64_t brief_blocked, brief_runnable; /* -1 if not known */
};

/* Reads them from `request_rows`. It leaves out streams, and times that could overflow. */
struct served_reader;

/* End it even after a failure. */
int served_reader_new(struct db *db, struct served_reader **result);

/* Accepts NULL. Returns `error`, or else its own. */
int served_reader_end(struct served_reader *reader, int error);

/* By their ids. False at the end. */
bool served_next(struct served_reader *reader, struct served *request);

/* False if that one is left out. */
bool served_find(struct served_reader *reader, int64_t id, struct served *request);
