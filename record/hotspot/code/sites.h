/*
 * What an address of generated code meant at a given moment: its blob, and the Java frames there.
 * Answers are remembered, and a blob is read again before it answers for a later event, unless the
 * code cache has stood still: compiled code is freed and its addresses reused.
 */
#pragma once

#include "record/hotspot/code/code_cache.h"
#include "record/hotspot/metadata/methods.h"

enum {
    CODE_BEFORE = 8,
    CODE_AFTER = 32
};

struct site {
    const struct blob *blob;
    bool is_described;                      /* the compiler recorded a call that returns here */
    bool enters_vthread;                    /* the carrier's frame right under a virtual thread's */
    uint8_t code[CODE_BEFORE + CODE_AFTER]; /* around the address */
    uint32_t frame_count;
    uint32_t frames[]; /* innermost first */
};

/* Told of each blob that answers, once for each time that it is read. */
struct blob_listener {
    void (*use)(void *context, const struct blob *blob, int64_t ts);
    void *context;
};

struct sites;

/* `describes_all` is -XX:+DebugNonSafepoints, with which inlining is known at any instruction. */
struct sites *sites_new(struct code_cache *cache, struct methods *methods, struct encoder *encoder,
                        bool describes_all, struct blob_listener listener);
void sites_free(struct sites *sites);

/* NULL if nothing sure is known. Valid until sites_trim(). */
const struct site *sites_find(struct sites *sites, uint64_t pc, bool interrupted,
                              struct moment when);

/* The blob that holds `pc`, or NULL. */
const struct blob *sites_blob(struct sites *sites, uint64_t pc, struct moment when);

/* How often a blob that had answered was found replaced. */
uint64_t sites_replacements(const struct sites *sites);

/* Forgets all if there are too many. */
void sites_trim(struct sites *sites);
