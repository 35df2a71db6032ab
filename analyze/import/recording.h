/* What an import knows of one recording, whose chunks may come in any order, or twice. */
#pragma once

#include "common/idmap.h"
#include "reports/db.h"
#include "schema/format.h"

struct chunk_span {
    uint64_t sequence;
    int64_t from, to;
};

struct recording {
    int64_t id; /* in the database */
    int64_t wall_offset;
    char *host, *kernel;
    int64_t start_ts; /* 0 if no `start` row was seen */
    bool ended;
    bool has_keep;           /* it was made with --keep */
    struct idmap saved_ends; /* sequence numbers after which --keep deletes */
    struct idmap thread_ids; /* from the recording's to the database's */
    struct idmap seen;       /* sequence numbers */
    ARRAY(struct chunk_span) chunks;
    uint64_t damaged_bytes;
    int64_t damage_ts;
    struct recording *next; /* the importer's list */
};

/* Accepts NULL. */
void recording_free(struct recording *recording);

/* As Unix time, kept within a range in which adding a duration cannot overflow. */
int64_t recording_time(const struct recording *recording, int64_t monotonic);

/* False if that chunk was added before. */
bool recording_add_chunk(struct recording *recording, const struct chunk_header *header);

/* Notes bytes that could not be read, next to the chunk that was added last. */
void recording_add_damage(struct recording *recording, uint64_t bytes);

/* Writes its row of `recordings`, and rows of `losses` for what is damaged or missing. */
int recording_store(struct recording *recording, struct db *db);
