/*
 * What the reader of one format is given, and gives. Its failures name only the cause; log.c adds
 * the file and the line. -EINVAL in a last line without a line end means that it was cut short.
 */
#pragma once

#include "analyze/import/logs/reader/values.h"
#include "analyze/import/text/stream.h"

struct columns;
struct cells;

struct reader {
    const struct log_format *format;
    struct log_options options;
    struct stream *stream;
    struct line line;
    int64_t row_line; /* where the current row starts; 0 for a failure of the whole file */
    struct notation notation;
    struct log_facts facts;
    struct buffer notes;
    struct buffer json_values; /* what json_pick() has found in the line */
    struct sheet *sheet;       /* of a format with `find_columns` */
    struct sums *sums;         /* of one with `has_sums` */
    const char *row_thread;    /* which such a format sets for each row; "" if it is not known */
    bool row_is_transaction;   /* and this too */
    void *state;               /* the format's own, of its `state_size`; it starts as zeroes */
    struct buffer label;       /* room for one that the format puts together */
    int64_t undated_rows;
};

struct log_format {
    const char *name;
    enum log_stamp stamp;
    bool stamp_is_known;
    bool has_sums;           /* rows that add up other rows, as sums.h tells */
    bool nests_parts;        /* so the row after a sum is never one of its parts */
    const char *finer_times; /* how to get better than whole seconds */
    const char *if_empty;    /* why a file may hold no requests */
    const char *omission;    /* which requests the tool leaves out */

    /* One of these tells the format: from the start of the file, or from a table's first row. */
    bool (*recognise)(const char *head, size_t size);
    bool (*find_columns)(const struct reader *reader, const struct cells *cells,
                         struct columns *columns);

    const char *refusal; /* for a format that is only named */
    int (*next)(struct reader *reader, struct log_row *row);
    size_t state_size;
    void (*close)(struct reader *reader); /* frees what the state points to; may be NULL */
};

/* The next line that is not blank, in `reader->line`: 1, 0 at the end, or a failure. */
int reader_line(struct reader *reader);

/* read_time(), but for what `keep_undated` allows. */
int reader_time(struct reader *reader, const char *text, int64_t *ns);

PRINTF_LIKE(2) void reader_note(struct reader *reader, const char *format, ...);
void reader_note_cut(struct reader *reader, int64_t line);
