#include "analyze/derive/matching/match.h"

#include <string.h>

enum {
    WINDOW_SPANS = 1 << 18,
    WINDOW_ROWS = 1 << 20,
    SETTLED_FIFTHS = 4, /* the rest of a window is there to claim its rows, and is paired again */
};

struct window {
    const struct clock *clock;
    const struct tolerance *tolerance;
    struct spool *all_spans, *all_rows, *done, *unmatched;
    const struct request *next_span, *next_row;
    ARRAY(struct request) spans;
    ARRAY(struct request) rows;
    int64_t horizon;                   /* a row with a later `ts` holds none of the spans so far */
    int64_t first_row_ts, last_row_ts; /* so far */
    struct match_counts counts;
};

static bool ends_before(const struct window *w, const struct request *row, int64_t ts)
{
    const struct tolerance *t = w->tolerance;
    return row->ts + (t->by_end ? 0 : row->dur) + t->resolution + t->dur_resolution + t->slack < ts;
}

static struct request take_row(struct window *w)
{
    struct request row = *w->next_row;
    row.ts = w->last_row_ts = clock_apply(w->clock, row.ts);
    w->next_row = spool_next(w->all_rows);
    return row;
}

static void fill(struct window *w)
{
    while (w->next_span && w->spans.count < WINDOW_SPANS &&
           (w->rows.count < WINDOW_ROWS || !w->spans.count)) {
        struct request span = *ARRAY_PUSH(w->spans) = *w->next_span;
        w->next_span = spool_next(w->all_spans);
        int64_t before = w->horizon;
        w->horizon = MAX_OF(before, latest_row_ts(w->tolerance, &span));
        while (w->next_row && w->rows.count < WINDOW_ROWS &&
               clock_apply(w->clock, w->next_row->ts) <= w->horizon) {
            struct request row = take_row(w);
            if (row.ts > before && ends_before(w, &row, span.ts))
                spool_add(w->unmatched, &row);
            else
                *ARRAY_PUSH(w->rows) = row;
        }
    }
}

static void settle_span(struct window *w, struct request span, const struct request *row)
{
    if (row) {
        span.client_dur = row->client_dur;
        span.label_id = row->label_id;
        span.log_id = row->log_id;
        span.status = row->status;
        span.ok = (int8_t)(row->ok >= 0 ? row->ok : span.ok);
        w->counts.matched++;
        w->counts.ambiguous += span.ambiguous;
    } else if (!span.log_id && span.ts >= w->first_row_ts &&
               (w->next_row || span.ts <= w->last_row_ts)) {
        w->counts.spare_spans++;
    }
    spool_add(w->done, &span);
}

static void settle(struct window *w)
{
    struct pairing p = {w->spans.items,
                        w->spans.count,
                        w->rows.items,
                        w->rows.count,
                        xcalloc(w->spans.count, sizeof *p.row_of),
                        xcalloc(w->rows.count + 1, sizeof *p.span_of)};
    pairing_solve(&p, w->tolerance);
    size_t settled = w->next_span ? (p.span_count * SETTLED_FIFTHS + 4) / 5 : p.span_count;
    for (size_t i = 0; i < settled; i++)
        settle_span(w, p.spans[i], p.row_of[i] >= 0 ? &p.rows[p.row_of[i]] : NULL);

    const struct request *next = settled < p.span_count ? &p.spans[settled] : w->next_span;
    w->rows.count = 0;
    for (size_t i = 0; i < p.row_count; i++) {
        if (p.span_of[i] >= 0 && (size_t)p.span_of[i] < settled)
            continue;
        /* Half of a window is always left for new rows. */
        if (!next || ends_before(w, &p.rows[i], next->ts) || w->rows.count == WINDOW_ROWS / 2)
            spool_add(w->unmatched, &p.rows[i]);
        else
            w->rows.items[w->rows.count++] = p.rows[i];
    }
    w->spans.count -= settled;
    memmove(p.spans, p.spans + settled, w->spans.count * sizeof *p.spans);
    for (size_t i = 0; i < w->spans.count; i++)
        p.spans[i].ambiguous &= p.spans[i].log_id != 0;
    free(p.row_of);
    free(p.span_of);
}

struct match_counts match_log(struct spool **spans, struct spool *rows, const struct clock *clock,
                              const struct tolerance *tolerance, struct spool *unmatched)
{
    struct window w = {clock,     tolerance,           *spans, rows, sorted_requests(),
                       unmatched, .horizon = INT64_MIN};
    spool_rewind(*spans);
    spool_rewind(rows);
    w.next_span = spool_next(*spans);
    w.next_row = spool_next(rows);
    w.first_row_ts = w.next_row ? clock_apply(clock, w.next_row->ts) : 0;
    for (fill(&w); w.spans.count; fill(&w))
        settle(&w);
    while (w.next_row) {
        struct request row = take_row(&w);
        spool_add(unmatched, &row);
    }
    free(w.spans.items);
    free(w.rows.items);
    spool_replace(spans, w.done);
    return w.counts;
}
