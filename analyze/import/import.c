#include "analyze/import/import.h"

#include <string.h>

#include "analyze/attribution/attribution.h"
#include "analyze/database.h"
#include "analyze/import/copy.h"
#include "analyze/import/mounts.h"
#include "analyze/import/names.h"
#include "analyze/import/rows.h"
#include "analyze/import/stalls.h"
#include "analyze/import/starvation.h"
#include "analyze/import/statements.h"
#include "analyze/progress.h"
#include "analyze/requests/requests.h"

#define READING_SHARE 0.8 /* of an import's time, for the progress bar */

struct import {
    struct db db;
    struct stacks *stacks;
    struct rows *rows;
    struct recording *first, *last; /* in the order of their ids */
    struct idmap recordings_by_key;

    /* Of the last chunk. */
    struct recording *recording;
    uint64_t segment;
    struct definitions *definitions;

    uint64_t unclaimed_damage; /* bytes, in the current input */
    bool input_has_chunks;
    struct progress progress;
    uint64_t done_bytes, total_bytes;
};

static struct recording *find_recording(struct import *import, const struct chunk_header *header)
{
    struct recording *recording = idmap_get_pointer(&import->recordings_by_key, header->recording);
    if (recording)
        return recording;
    recording = xcalloc(1, sizeof *recording);
    *(import->last ? &import->last->next : &import->first) = recording;
    import->last = recording;
    recording->id = (int64_t)import->recordings_by_key.count + 1;
    recording->wall_offset = header->wall_offset;
    idmap_set_pointer(&import->recordings_by_key, header->recording, recording);
    return recording;
}

static void keep_text(char **field, const char *text)
{
    if (!*field && text)
        *field = xstrdup(text);
}

static void read_start(struct import *import, const struct block *block)
{
    struct recording *recording = import->recording;
    int64_t ts = block->columns[COLUMN_AT(start, ts)][0];
    recording->start_ts = ts ? recording_time(recording, ts) : 0;
    keep_text(&recording->host,
              definitions_text(import->definitions, block->columns[COLUMN_AT(start, host)][0]));
    keep_text(&recording->kernel,
              definitions_text(import->definitions, block->columns[COLUMN_AT(start, kernel)][0]));
}

static void read_keep(struct recording *recording, const struct chunk_header *header,
                      const struct block *block)
{
    recording->has_keep = true;
    for (size_t i = 0; i < block->row_count; i++)
        if (block->columns[COLUMN_AT(keep, gap_follows)][i])
            idmap_set(&recording->saved_ends, header->sequence, 1);
}

static int read_chunk(struct import *import, struct decoder *decoder,
                      const struct chunk_header *header)
{
    struct recording *recording = find_recording(import, header);
    if (recording != import->recording || header->segment != import->segment) {
        definitions_free(import->definitions);
        import->definitions = definitions_new(import->stacks);
        import->recording = recording;
        import->segment = header->segment;
    }
    /* A chunk that comes twice still defines what the new ones after it use. */
    bool is_new = recording_add_chunk(recording, header);
    struct block_origin origin = {recording, import->definitions, header->sequence};
    struct block block;
    int error = 0;
    while (!error && decoder_next_block(decoder, &block)) {
        if (block.type == &start_type && block.row_count)
            read_start(import, &block);
        else if (block.type == &end_type)
            recording->ended = true;
        else if (block.type == &keep_type)
            read_keep(recording, header, &block);
        else if (!block.type->table)
            error = definitions_add(import->definitions, &block);
        else if (is_new)
            error = rows_add(import->rows, &block, &origin);
    }
    return error ? error : rows_flush(import->rows);
}

/* Damage counts against the recording before it, or at the start of an input, the one after. */
static void claim_damage(struct import *import)
{
    if (!import->unclaimed_damage || !import->input_has_chunks)
        return;
    recording_add_damage(import->recording, import->unclaimed_damage);
    import->unclaimed_damage = 0;
}

static int read_file(struct import *import, const struct segment_file *segment)
{
    FILE *file = fopen(segment->path, "rb");
    if (!file)
        return fail_errno("cannot read %s", segment->path);
    struct decoder *decoder = decoder_new(file, segment->path);
    struct decoder_progress before = {0};
    struct chunk_header header;
    int status;
    while ((status = decoder_next_chunk(decoder, &header)) >= 0) {
        struct decoder_progress now = decoder_progress(decoder);
        import->unclaimed_damage += now.damaged_bytes - before.damaged_bytes;
        import->done_bytes += now.read_bytes - before.read_bytes;
        before = now;
        claim_damage(import);
        if (!status)
            break;
        if ((status = read_chunk(import, decoder, &header))) {
            error_set("cannot import %s: %s", segment->path, error_message());
            break;
        }
        import->input_has_chunks = true;
        progress_show(&import->progress, "importing",
                      READING_SHARE * (double)import->done_bytes /
                          (double)MAX_OF(import->total_bytes, import->done_bytes));
    }
    decoder_free(decoder);
    fclose(file);
    return status;
}

static int read_files(struct import *import, const struct segments *segments)
{
    const struct segment_file *files = segments->files.items;
    size_t count = segments->files.count;
    for (size_t i = 0; i < count; i++)
        import->total_bytes += (uint64_t)files[i].status.st_size;
    for (size_t i = 0; i < count; i++) {
        int error = read_file(import, &files[i]);
        if (error)
            return error;
        if (i + 1 < count && files[i + 1].input == files[i].input)
            continue;
        if (!import->input_has_chunks)
            return fail(-EINVAL, "%s is not a recording: %s; give the folder that stallrec wrote",
                        files[i].input,
                        import->unclaimed_damage ? "no part of it can be read as one"
                                                 : "it is empty");
        import->input_has_chunks = false;
    }
    return 0;
}

static void pool_name(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *thread = count ? (const char *)sqlite3_value_text(values[0]) : NULL;
    if (!thread)
        return;
    struct buffer pool = {0};
    append_pool_name(&pool, thread);
    sqlite3_result_text(context, buffer_text(&pool), -1, free);
}

static void statement_shape(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *statement = count ? (const char *)sqlite3_value_text(values[0]) : NULL;
    struct buffer shape = {0};
    append_statement_shape(&shape, statement ? statement : "");
    sqlite3_result_text(context, buffer_text(&shape), -1, free);
}

static int show_derivation(void *argument)
{
    struct import *import = argument;
    progress_show(&import->progress, "working out the stalls", READING_SHARE);
    return 0;
}

static int derive(struct import *import)
{
    enum {
        STEPS_PER_UPDATE = 100000
    };
    struct db *db = &import->db;
    sqlite3_progress_handler(db->sqlite, STEPS_PER_UPDATE, show_derivation, import);
    sqlite3_create_function(db->sqlite, "pool_name", 1, SQLITE_UTF8, NULL, pool_name, NULL, NULL);
    sqlite3_create_function(db->sqlite, "statement_shape", 1, SQLITE_UTF8, NULL, statement_shape,
                            NULL, NULL);
    int error = rows_finish(import->rows);
    for (struct recording *each = import->first; each && !error; each = each->next)
        error = recording_store(each, db);
    if (!error)
        error = db_run(db, "analyze/import/import.sql", "name_pools");
    if (!error)
        error = db_run(db, "analyze/import/import.sql", "join_query_rows");
    if (!error)
        error = db_run(db, "analyze/import/calls.sql", "shape_statements");
    if (!error)
        error = mounts_tidy(db);
    static const char *const wait_steps[] = {"join_locks", "join_monitor_waits", "add_unmounted",
                                             "mark_internal_threads"};
    for (size_t i = 0; i < COUNT_OF(wait_steps) && !error; i++)
        error = db_run(db, "analyze/import/waits.sql", wait_steps[i]);
    if (!error)
        error = requests_tidy_spans(db);
    if (!error)
        error = stalls_derive(db);
    return error ? error : starvation_derive(db);
}

static int import_recordings(struct import *import, const struct segments *segments)
{
    import->stacks = stacks_new(&import->db);
    import->rows = rows_new(&import->db);
    int error = read_files(import, segments);
    if (!error && (error = derive(import)))
        error_set("cannot import %s: %s", segments->files.items[0].input, error_message());
    return error;
}

static int attribute(struct db *db, const struct log_files *logs)
{
    (void)logs;
    return attribution_derive(db);
}

/*
 * What is derived last, in this order. An older database gets the steps that are newer than it, and
 * one that takes a log gets all of them again, so each must replace what it made before.
 */
static const struct {
    int since_version;
    int (*run)(struct db *db, const struct log_files *logs);
} last_steps[] = {
    {2, requests_derive},
    {2, attribute},
};

int import_inputs(const struct inputs *inputs, const char *path)
{
    struct import import = {.progress = progress_start()};
    int version = 0;
    int error = database_create(path, &import.db);
    if (!error && inputs->database)
        error = copy_database(inputs->database, &import.db, &version);
    if (error) {
        error_set("cannot import %s: %s", inputs_name(inputs), error_message());
        goto done;
    }
    if (inputs->segments.files.count)
        error = import_recordings(&import, &inputs->segments);
    for (size_t i = 0; i < COUNT_OF(last_steps) && !error; i++)
        if (version < last_steps[i].since_version || inputs->logs.files.count)
            error = last_steps[i].run(&import.db, &inputs->logs);
    if (!error && (error = database_commit(&import.db)))
        error_set("cannot import %s: %s", inputs_name(inputs), error_message());
done:
    progress_end(&import.progress);
    definitions_free(import.definitions);
    rows_free(import.rows);
    stacks_free(import.stacks);
    for (struct recording *each = import.first, *next; each; each = next) {
        next = each->next;
        recording_free(each);
    }
    idmap_free(&import.recordings_by_key);
    database_close(&import.db);
    return error;
}
