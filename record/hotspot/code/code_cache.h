/*
 * HotSpot's code cache as it is just now: which blob holds an address, and what that blob is.
 *
 * Compiled code is checked again for each batch of stacks, unless the cache's own counts and the
 * count of compilations show that nothing has come or gone.
 */
#pragma once

#include "common/alloc.h"
#include "common/buffer.h"
#include "record/hotspot/metadata/layout.h"

enum blob_kind {
    BLOB_METHOD,
    BLOB_NATIVE_METHOD, /* the compiled wrapper of one */
    BLOB_INTERPRETER,
    BLOB_DISPATCH, /* jumps on without a frame: vtable stubs, adapters, method-handle linkers */
    BLOB_UPCALL,   /* from native code into Java, by the foreign function API */
    BLOB_STUB,
    BLOB_THAW, /* thaws frames of a virtual thread; the last thawed frame returns into it */
};

struct blob {
    enum blob_kind kind;
    uint32_t frame_size; /* in bytes, with the return address; 0 if it has none that is fixed */
    uint64_t block;      /* where its header starts */
    uint64_t code, code_end;
    uint64_t name; /* the address of a C string */
    bool is_adapter;

    /* Of a method. */
    uint64_t method;
    uint32_t compile_id;
    int32_t original_pc_at; /* where a deoptimised frame keeps its real return address */
    uint64_t entry, frame_complete;
    uint64_t deopt_handlers[2];
    uint64_t pc_descs, pc_descs_size, scopes, metadata;
};

enum {
    MAX_CODE_HEAPS = 8
};

struct code_heap {
    uint64_t address; /* of the CodeHeap */
    uint64_t start, end;
    uint64_t map; /* a byte for each segment: how far back its block starts */
    unsigned shift;
};

struct code_cache {
    struct vm vm;
    struct code_heap heaps[MAX_CODE_HEAPS];
    size_t heap_count;
    uint64_t start, end;
    uint64_t call_stub_return, thaw_stub;
    uint64_t interpreter, interpreter_end;
    uint64_t method_entries, method_entries_end; /* the interpreter's code that builds a frame */
    uint64_t method_names[2]; /* the addresses of "nmethod" and its native twin */

    /* No blob came or went from the one to the other. Both are 0 where that cannot be told. */
    int64_t still_from_ts, still_to_ts;
    uint64_t fingerprint;
};

int code_cache_open(struct code_cache *cache, struct vm vm);

/* Looks whether any blob has come or gone. `compiles` is the JVM's count of them, or 0. */
void code_cache_refresh(struct code_cache *cache, uint64_t compiles, int64_t now);

static inline bool code_cache_holds(const struct code_cache *cache, uint64_t address)
{
    return cache->start <= address && address < cache->end;
}

/* The start of the block that holds `address`, or 0. */
uint64_t code_cache_block_of(const struct code_cache *cache, uint64_t address);

/* False if the block is free, or holds no finished blob. */
bool code_cache_read_blob(struct code_cache *cache, uint64_t block, struct blob *blob);

bool blobs_are_same(const struct blob *a, const struct blob *b);

/* Appends the name of the method or stub. */
bool blob_name_append(struct vm vm, const struct blob *blob, struct buffer *out);

/* A place in a pass over all blocks. All zeroes is the beginning. */
struct code_cursor {
    size_t heap;
    uint64_t segment;
};

/* Puts the next blocks, free ones too, in `blocks`, and returns how many. 0 at the end. */
size_t code_cache_next_blocks(const struct code_cache *cache, struct code_cursor *cursor,
                              uint64_t *blocks, size_t room);
