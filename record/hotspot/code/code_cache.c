#include "record/hotspot/code/code_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/text.h"
#include "record/hotspot/metadata/methods.h"

enum {
    FREE_SEGMENT = 0xff,
    MAX_HOPS = 4096,
    MAX_CODELETS = 2000,
    MAX_BLOB_SIZE = 64 << 20,
    MAX_FRAME_WORDS = 1 << 17,
};

#define ADAPTERS "I2C/C2I adapters"

static bool add_heap(struct code_cache *cache, uint64_t address)
{
    struct vm vm = cache->vm;
    struct code_heap heap = {
        .address = address,
        .start = memory_u64(vm.memory, address + vm.at->heap_memory + vm.at->space_low),
        .end = memory_u64(vm.memory, address + vm.at->heap_memory + vm.at->space_limit),
        .map = memory_u64(vm.memory, address + vm.at->heap_map + vm.at->space_low),
        .shift = memory_u32(vm.memory, address + vm.at->heap_shift),
    };
    if (heap.start >= heap.end || (heap.end - heap.start) >> 32 || heap.shift < 4 ||
        heap.shift > 12)
        return false;
    cache->start = cache->heap_count ? MIN_OF(cache->start, heap.start) : heap.start;
    cache->end = MAX_OF(cache->end, heap.end);
    cache->heaps[cache->heap_count++] = heap;
    return true;
}

static void find_interpreter(struct code_cache *cache)
{
    SCOPED(cached_memory) pages = cached_memory(cache->vm.memory);
    struct memory *memory = &pages.memory;
    const struct layout *at = cache->vm.at;
    uint64_t queue = memory_u64(memory, at->interpreter);
    cache->interpreter = memory_u64(memory, queue + at->queue_buffer);
    cache->interpreter_end = cache->interpreter + memory_u32(memory, queue + at->queue_end);

    uint64_t codelet = cache->interpreter;
    for (int i = 0; i < MAX_CODELETS && codelet < cache->interpreter_end; i++) {
        char description[32];
        uint64_t next = codelet + memory_u32(memory, codelet + at->codelet_size);
        memory_text(memory, memory_u64(memory, codelet + at->codelet_description), description,
                    sizeof description);
        if (text_starts_with(description, "method entry point")) {
            cache->method_entries = cache->method_entries ? cache->method_entries : codelet;
            cache->method_entries_end = next;
        }
        codelet = next;
    }
}

int code_cache_open(struct code_cache *cache, struct vm vm)
{
    *cache = (struct code_cache){
        .vm = vm, .call_stub_return = memory_u64(vm.memory, vm.at->call_stub_return)};
    if (vm.at->code_heaps == ABSENT) {
        add_heap(cache, memory_u64(vm.memory, vm.at->code_heap));
    } else {
        uint64_t list = memory_u64(vm.memory, vm.at->code_heaps);
        uint64_t count = memory_u32(vm.memory, list),
                 items = memory_u64(vm.memory, list + vm.at->array_items);
        for (uint64_t i = 0; i < MIN_OF(count, MAX_CODE_HEAPS); i++)
            add_heap(cache, memory_u64(vm.memory, items + 8 * i));
    }
    cache->thaw_stub = memory_u64(vm.memory, vm.at->thaw_stub);
    find_interpreter(cache);
    if (!code_cache_holds(cache, cache->call_stub_return) ||
        !code_cache_holds(cache, cache->interpreter))
        return fail(-ENOTSUP, "this JVM's code cache is not laid out as its structure tables say");
    return 0;
}

/*
 * A CodeHeap counts its used and its free room. Only a new method that fills the very hole of an
 * old one leaves those as they were, and that one moves the count of compilations.
 */
void code_cache_refresh(struct code_cache *cache, uint64_t compiles, int64_t now)
{
    struct vm vm = cache->vm;
    uint64_t fingerprint = vm.at->code_heap_size == ABSENT ? 0 : compiles;
    struct copy heap;
    for (size_t i = 0; fingerprint && i < cache->heap_count; i++)
        fingerprint = memory_copy(vm.memory, cache->heaps[i].address, vm.at->code_heap_size, &heap)
                          ? XXH3_64bits_withSeed(heap.bytes, heap.size, fingerprint)
                          : 0;
    if (fingerprint != cache->fingerprint)
        cache->still_from_ts = fingerprint ? now : 0;
    cache->still_to_ts = fingerprint ? now : 0;
    cache->fingerprint = fingerprint;
}

uint64_t code_cache_block_of(const struct code_cache *cache, uint64_t address)
{
    const struct code_heap *heap = cache->heaps, *last = heap + cache->heap_count;
    while (heap < last && (address < heap->start || address >= heap->end))
        heap++;
    if (heap == last)
        return 0;

    uint8_t window[1024] = {0};
    uint64_t segment = (address - heap->start) >> heap->shift, first = UINT64_MAX;
    for (int hops = 0; hops < MAX_HOPS; hops++) {
        if (segment < first) {
            first = segment - MIN_OF(segment, sizeof window - 1);
            if (!memory_read(cache->vm.memory, heap->map + first, window, segment - first + 1))
                return 0;
        }
        uint8_t back = window[segment - first];
        if (back == FREE_SEGMENT || back > segment)
            return 0;
        if (!back)
            return heap->start + (segment << heap->shift);
        segment -= back;
    }
    return 0;
}

static bool find_kind(struct code_cache *cache, struct blob *blob)
{
    static const struct {
        const char *prefix;
        enum blob_kind kind;
    } kinds[] = {
        {"nmethod", BLOB_METHOD},
        {"native nmethod", BLOB_NATIVE_METHOD},
        {"Interpreter", BLOB_INTERPRETER},
        {"vtable chunks", BLOB_DISPATCH},
        {ADAPTERS, BLOB_DISPATCH},
        {"MethodHandles adapters", BLOB_DISPATCH},
        {"InlineCacheBuffer", BLOB_DISPATCH},
        {"upcall_stub", BLOB_UPCALL},
        {"StubRoutines (continuation", BLOB_THAW},
        {"", BLOB_STUB},
    };
    for (blob->kind = BLOB_METHOD; blob->kind <= BLOB_NATIVE_METHOD; blob->kind++)
        if (blob->name && blob->name == cache->method_names[blob->kind])
            return true;
    /* Code from an ahead-of-time cache has other names. */
    blob->kind = blob->is_adapter ? BLOB_DISPATCH : BLOB_THAW;
    if (blob->is_adapter || cache->thaw_stub - blob->code < blob->code_end - blob->code)
        return true;
    char name[32];
    if (!memory_text(cache->vm.memory, blob->name, name, sizeof name) || !name[0])
        return false;
    size_t i = 0;
    while (!text_starts_with(name, kinds[i].prefix))
        i++;
    blob->kind = kinds[i].kind;
    if (blob->kind <= BLOB_NATIVE_METHOD)
        cache->method_names[blob->kind] = blob->name;
    return true;
}

/* A blob's header, and the address that its offsets count from. */
struct header {
    struct copy copy;
    uint64_t address, skipped;
};

static uint64_t field(const struct header *header, uint64_t offset, size_t size)
{
    return offset == ABSENT ? 0 : copy_number(&header->copy, header->skipped + offset, size);
}

/* Some JDKs keep a pointer where others keep an offset. */
static uint64_t pointer_or_offset(const struct header *header, uint64_t pointer_at, uint64_t base,
                                  uint64_t offset_at)
{
    return pointer_at != ABSENT ? field(header, pointer_at, 8)
                                : base + (uint64_t)(int32_t)field(header, offset_at, 4);
}

static void read_method_part(const struct layout *at, const struct header *header,
                             struct blob *blob)
{
    /* From JDK 23, debug data lies outside the code cache, and some fields have shrunk. */
    bool is_compact = at->nmethod_immutable_data != ABSENT;
    uint64_t data = is_compact ? field(header, at->nmethod_immutable_data, 8) : header->address;
    int64_t complete = is_compact ? (int16_t)field(header, at->blob_frame_complete, 2)
                                  : (int32_t)field(header, at->blob_frame_complete, 4);

    blob->method = field(header, at->nmethod_method, 8);
    blob->compile_id = (uint32_t)field(header, at->nmethod_id, 4);
    blob->frame_complete = blob->code + (uint64_t)complete;
    blob->entry = at->nmethod_entry != ABSENT
                      ? field(header, at->nmethod_entry, 8)
                      : blob->code + field(header, at->nmethod_entry_offset, 2);
    blob->deopt_handlers[0] = pointer_or_offset(
        header, at->nmethod_deopt, header->address,
        at->nmethod_deopt_entry == ABSENT ? at->nmethod_deopt_offset : at->nmethod_deopt_entry);
    blob->deopt_handlers[1] = pointer_or_offset(header, at->nmethod_deopt_mh, header->address,
                                                at->nmethod_deopt_mh_offset);
    blob->original_pc_at = (int32_t)field(header, at->nmethod_original_pc, 4);
    blob->scopes =
        pointer_or_offset(header, at->nmethod_scopes_begin, data, at->nmethod_scopes_offset);
    blob->pc_descs = data + field(header, at->nmethod_pcs_offset, 4);
    blob->pc_descs_size =
        (is_compact ? blob->scopes : data + field(header, at->nmethod_pcs_end_offset, 4)) -
        blob->pc_descs;
    blob->metadata =
        at->blob_mutable_data != ABSENT
            ? field(header, at->blob_mutable_data, 8) + field(header, at->blob_relocation_size, 4)
        : is_compact ? header->address + field(header, at->blob_data_offset, 4) +
                           field(header, at->nmethod_metadata_offset, 2)
                     : header->address + field(header, at->nmethod_metadata_offset, 4);
    if (!blob->frame_size)
        blob->kind = BLOB_DISPATCH;
}

bool code_cache_read_blob(struct code_cache *cache, uint64_t block, struct blob *blob)
{
    const struct layout *at = cache->vm.at;
    struct header header = {.address = block + at->block_size, .skipped = at->block_size};
    if (!memory_copy(cache->vm.memory, block, at->block_size + at->nmethod_size, &header.copy) ||
        !copy_number(&header.copy, at->block_used, 1))
        return false;
    uint64_t size = field(&header, at->blob_size, 4),
             frame_words = field(&header, at->blob_frame_size, 4);
    *blob = (struct blob){
        .block = block,
        .is_adapter = field(&header, at->blob_kind, 1) == at->kind_adapter,
        .name = field(&header, at->blob_name, 8),
        .code =
            pointer_or_offset(&header, at->blob_code_begin, header.address, at->blob_code_offset),
        .code_end = header.address + field(&header, at->blob_data_offset, 4),
        .frame_size = frame_words < MAX_FRAME_WORDS ? (uint32_t)frame_words * 8 : 0,
    };
    if (size > MAX_BLOB_SIZE || blob->code < header.address || blob->code_end < blob->code ||
        blob->code_end > header.address + size || !find_kind(cache, blob))
        return false;
    if (blob->kind <= BLOB_NATIVE_METHOD)
        read_method_part(at, &header, blob);
    return true;
}

bool blobs_are_same(const struct blob *a, const struct blob *b)
{
    return a->block == b->block && a->name == b->name && a->code_end == b->code_end &&
           a->compile_id == b->compile_id && a->method == b->method;
}

bool blob_name_append(struct vm vm, const struct blob *blob, struct buffer *out)
{
    char name[96] = ADAPTERS;
    if (blob->method || blob->kind <= BLOB_NATIVE_METHOD)
        return method_name_append(vm, blob->method, out);
    if (!blob->is_adapter && !memory_text(vm.memory, blob->name, name, sizeof name))
        return false;
    buffer_append_text(out, name);
    return true;
}

size_t code_cache_next_blocks(const struct code_cache *cache, struct code_cursor *cursor,
                              uint64_t *blocks, size_t room)
{
    struct vm vm = cache->vm;
    size_t count = 0;
    while (count < room && cursor->heap < cache->heap_count) {
        const struct code_heap *heap = &cache->heaps[cursor->heap];
        uint64_t committed =
            MIN_OF(memory_u64(vm.memory, heap->address + vm.at->heap_memory + vm.at->space_high),
                   heap->end);
        uint64_t total = committed > heap->start ? (committed - heap->start) >> heap->shift : 0;
        uint8_t window[8192];
        size_t size = total > cursor->segment ? MIN_OF(total - cursor->segment, sizeof window) : 0;
        if (!size || !memory_read(vm.memory, heap->map + cursor->segment, window, size)) {
            *cursor = (struct code_cursor){cursor->heap + 1, 0};
            continue;
        }
        for (size_t i = 0; i < size && count < room; i++, cursor->segment++)
            if (!window[i])
                blocks[count++] = heap->start + (cursor->segment << heap->shift);
    }
    return count;
}
