#include "record/hotspot/jvm.h"

#include <stdio.h>
#include <string.h>

#include "common/units.h"
#include "record/hotspot/code/processor.h"
#include "record/hotspot/code/snapshots.h"
#include "record/hotspot/metadata/classes.h"
#include "record/hotspot/metadata/metaspace.h"
#include "record/hotspot/threads/java_threads.h"
#include "record/hotspot/threads/monitors.h"
#include "record/hotspot/threads/vthreads.h"

/* For this long after classes were unloaded or code replaced, stacks are unwound at once. */
#define RESTLESS_TIME (5 * SECOND)
#define MAX_TLAB (64 * MIB)

struct jvm {
    struct process_memory memory;
    struct recent_memory recent; /* for code and methods; renewed for each batch */
    uint64_t compiles_address;
    struct layout layout;
    struct vm vm;
    struct jvm_flags flags;
    struct java_heap heap;
    struct java_threads threads;
    struct vthreads vthreads;
    struct monitor_owners owners;
    struct metaspace metaspace;
    struct code_cache code;
    struct methods *methods;
    struct sites *sites;
    struct snapshots *snapshots;
    struct jvm_config config;
    char version[64], vm_name[192];
    struct buffer shortcomings;

    char reasons[64][48]; /* by GCCause; empty where unknown */
    uint64_t safepoint_counters[3], safepoint_bases[3];
    bool has_safepoint_bases;
    struct occupancy_counters occupancy;

    struct epochs epochs;
    uint32_t first_epoch, last_epoch;
    uint64_t replacements;
    int64_t restless_until;
};

static void read_identity(struct jvm *jvm)
{
    struct vm vm = jvm->vm;
    memory_text(vm.memory, memory_u64(vm.memory, vm.at->release), jvm->version,
                sizeof jvm->version);
    memory_text(vm.memory, memory_u64(vm.memory, vm.at->build_info), jvm->vm_name,
                sizeof jvm->vm_name);
    /* JDK 8 numbers its VM apart, as 25.x, and gives the Java version only among these details. */
    const char *old_style = strstr(jvm->vm_name, "(1.8.");
    if (old_style)
        snprintf(jvm->version, sizeof jvm->version, "%.*s", (int)strcspn(old_style + 1, ")"),
                 old_style + 1);
    char *details = strstr(jvm->vm_name, " (");
    if (details)
        *details = 0;
}

/* No table has them, so they are read off the code that names them, while the JVM lives. */
static void read_reasons(struct jvm *jvm, struct symbol_finder symbols)
{
    SCOPED(cached_memory) cache = cached_memory(jvm->vm.memory);
    uint64_t function = symbols.find(symbols.context, "_ZN7GCCause9to_stringENS_5CauseE");
    for (uint32_t i = 0; function && i < COUNT_OF(jvm->reasons); i++)
        memory_text(&cache.memory, processor->text_of_case(&cache.memory, function, i),
                    jvm->reasons[i], sizeof jvm->reasons[i]);
    /* The first is the same in every JDK, which checks the reading. */
    if (strcmp(jvm->reasons[0], "System.gc()") != 0)
        memset(jvm->reasons, 0, sizeof jvm->reasons);
}

static struct address_range class_space(const struct jvm *jvm)
{
    const char *size = jvm_flag(&jvm->flags, "CompressedClassSpaceSize");
    uint64_t base = jvm->heap.narrow_classes && size ? jvm->heap.class_base : 0;
    return base ? (struct address_range){base, base + strtoull(size, NULL, 10)}
                : (struct address_range){0};
}

static void use_blob(void *snapshots, const struct blob *blob, int64_t ts)
{
    snapshots_use(snapshots, blob, ts);
}

static void open_unwinder(struct jvm *jvm, pid_t pid, struct output *output)
{
    struct vm vm = jvm->vm;
    jvm->epochs.address = jvm_counter_address(vm, "java.cls.unloadedClasses");
    jvm->epochs.loads_address = jvm_counter_address(vm, "java.cls.loadedClasses");
    if (!jvm->epochs.address)
        jvm->epochs = (struct epochs){
            .address = memory_u64(vm.memory, vm.at->heap) + vm.at->heap_collections, .slack = 1};
    jvm->config.epoch_address = jvm->epochs.address;
    jvm->first_epoch = jvm->last_epoch = memory_u32(vm.memory, jvm->epochs.address);

    jvm->compiles_address = jvm_counter_address(vm, "sun.ci.totalCompiles");
    jvm->epochs.memory = vm.memory;
    jvm->recent = recent_memory(vm.memory);
    jvm->code.vm.memory = &jvm->recent.memory;

    struct encoder *encoder = output_encoder(output);
    jvm->snapshots = snapshots_new(pid, &jvm->code, output);
    jvm->methods = methods_new(jvm->code.vm, jvm->epochs, encoder);
    jvm->sites = sites_new(&jvm->code, jvm->methods, encoder,
                           jvm_flag_is_on(&jvm->flags, "DebugNonSafepoints"),
                           (struct blob_listener){use_blob, jvm->snapshots});
}

/* For the sources `allocs` and `classes`. */
static void describe_allocations(const struct layout *at, struct jvm_config *config)
{
    config->class_name = (uint32_t)at->class_name;
    config->class_layout = (uint32_t)at->class_layout;
    config->symbol_length = (uint32_t)at->symbol_length;
    config->symbol_body = (uint32_t)at->symbol_body;
    if (at->thread_allocated_bytes == ABSENT || at->thread_tlab == ABSENT ||
        at->tlab_start == ABSENT || at->tlab_top == ABSENT)
        return;
    config->allocated_bytes = (uint32_t)at->thread_allocated_bytes;
    config->tlab_start = (uint32_t)(at->thread_tlab + at->tlab_start);
    config->tlab_top = (uint32_t)(at->thread_tlab + at->tlab_top);
}

static void add_shortcoming(struct jvm *jvm, const char *text, const char *names)
{
    buffer_printf(&jvm->shortcomings, "%s%s%s", jvm->shortcomings.size ? "; " : "", text, names);
    buffer_text(&jvm->shortcomings);
}

int jvm_open(pid_t pid, struct symbol_finder symbols, struct output *output, struct jvm **result)
{
    struct jvm *jvm = xcalloc(1, sizeof *jvm);
    jvm->memory = process_memory(pid);
    struct vm vm = jvm->vm = (struct vm){&jvm->memory.memory, &jvm->layout};
    int err = layout_read(&jvm->layout, vm.memory, symbols);
    if (!err && !java_threads_have_started(vm))
        err = fail(-EAGAIN, "the JVM has not finished starting");
    if (!err)
        err = code_cache_open(&jvm->code, vm);
    if (err) {
        jvm_free(jvm);
        return err;
    }
    read_identity(jvm);
    read_reasons(jvm, symbols);
    jvm_flags_read(&jvm->flags, vm);
    java_heap_open(&jvm->heap, vm, &jvm->flags);
    metaspace_open(&jvm->metaspace, vm.memory, symbols, class_space(jvm));
    if (!java_threads_open(&jvm->threads, &jvm->heap, &jvm->config))
        add_shortcoming(jvm,
                        "cannot find where this C library keeps the current thread, so new "
                        "threads may lack their Java names",
                        "");
    jvm->config.heap = heap_kernel_config(&jvm->heap);
    describe_allocations(vm.at, &jvm->config);
    if (vthreads_open(&jvm->vthreads, &jvm->heap, symbols, &jvm->config.vthreads))
        add_shortcoming(jvm, error_message(), "");
    SCOPED(buffer) missing = {0};
    layout_append_missing(vm.at, jvm_flag_is_on(&jvm->flags, "UseZGC"), &missing);
    if (missing.size)
        add_shortcoming(jvm, "this JVM's structure tables lack ", buffer_text(&missing));
    if (output)
        open_unwinder(jvm, pid, output);
    *result = jvm;
    return 0;
}

void jvm_free(struct jvm *jvm)
{
    if (!jvm)
        return;
    sites_free(jvm->sites);
    methods_free(jvm->methods);
    snapshots_free(jvm->snapshots);
    recent_memory_free(&jvm->recent);
    metaspace_free(&jvm->metaspace);
    monitor_owners_free(&jvm->owners);
    jvm_flags_free(&jvm->flags);
    buffer_free(&jvm->shortcomings);
    free(jvm);
}

const struct jvm_config *jvm_kernel_config(const struct jvm *jvm)
{
    return &jvm->config;
}

const char *jvm_shortcoming(const struct jvm *jvm)
{
    return jvm->shortcomings.size ? (const char *)jvm->shortcomings.bytes : NULL;
}

const char *jvm_version(const struct jvm *jvm)
{
    return jvm->version;
}

const char *jvm_vm_name(const struct jvm *jvm)
{
    return jvm->vm_name;
}

const char *jvm_collector(const struct jvm *jvm)
{
    static const char *const collectors[][2] = {
        {"UseG1GC", "G1"},
        {"UseZGC", "ZGC"},
        {"UseShenandoahGC", "Shenandoah"},
        {"UseParallelGC", "Parallel"},
        {"UseConcMarkSweepGC", "CMS"},
        {"UseEpsilonGC", "Epsilon"},
    };
    for (size_t i = 0; i < COUNT_OF(collectors); i++)
        if (jvm_flag_is_on(&jvm->flags, collectors[i][0]))
            return collectors[i][1];
    return "Serial"; /* on a small host, JDK 8 uses it without setting its flag */
}

const struct jvm_flags *jvm_flags(const struct jvm *jvm)
{
    return &jvm->flags;
}

bool jvm_has_vthreads(const struct jvm *jvm)
{
    return jvm->config.vthreads.current_handle;
}

int jvm_carrier_count(const struct jvm *jvm)
{
    return vthreads_carrier_count(&jvm->vthreads);
}

uint64_t jvm_read_word(const struct jvm *jvm, uint64_t address)
{
    return memory_u64(jvm->vm.memory, address);
}

bool jvm_read_text(const struct jvm *jvm, uint64_t address, char *text, size_t size)
{
    return memory_text(jvm->vm.memory, address, text, size);
}

bool jvm_class_name(const struct jvm *jvm, uint64_t tag, struct buffer *out)
{
    return class_name_append(jvm->vm, heap_class_of_tag(&jvm->heap, tag), out);
}

int64_t jvm_monitor_owner(struct jvm *jvm, uint64_t owner, int64_t ts)
{
    pid_t found = monitor_owners_find(&jvm->owners, &jvm->threads, owner, ts);
    /* From JDK 24 the owner is an id. If no platform thread has it, a virtual one does. */
    bool is_id = owner > LAST_OWNER_MARKER && jvm->layout.thread_owner_id != ABSENT;
    return found || !is_id || !jvm_carrier_count(jvm) ? found : -(int64_t)(owner & INT64_MAX);
}

const char *jvm_collection_reason(const struct jvm *jvm, uint32_t cause)
{
    return cause < COUNT_OF(jvm->reasons) && jvm->reasons[cause][0] ? jvm->reasons[cause] : NULL;
}

uint64_t jvm_counter(const struct jvm *jvm, const char *name)
{
    return jvm_counter_address(jvm->vm, name);
}

bool jvm_safepoint_totals(struct jvm *jvm, struct safepoint_totals *totals)
{
    static const char *const names[] = {"sun.rt.safepoints", "sun.rt.safepointTime",
                                        "sun.rt.safepointSyncTime"};
    uint64_t values[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!jvm->has_safepoint_bases)
            jvm->safepoint_counters[i] = jvm_counter_address(jvm->vm, names[i]);
        values[i] = memory_u64(jvm->vm.memory, jvm->safepoint_counters[i]);
        if (!jvm->has_safepoint_bases)
            jvm->safepoint_bases[i] = values[i];
        values[i] -= jvm->safepoint_bases[i];
    }
    jvm->has_safepoint_bases = true;
    /* On Linux, the counters' ticks are nanoseconds. */
    *totals = (struct safepoint_totals){values[0], values[1], values[2]};
    return jvm->safepoint_counters[0] && !jvm->vm.memory->gone;
}

struct occupancy jvm_occupancy(struct jvm *jvm)
{
    return occupancy_read(&jvm->occupancy, jvm->vm);
}

int64_t jvm_thread_allocated(const struct jvm *jvm, uint64_t vm_thread)
{
    const struct jvm_config *at = &jvm->config;
    struct memory *memory = jvm->vm.memory;
    uint64_t retired, start = memory_u64(memory, vm_thread + at->tlab_start),
                      top = memory_u64(memory, vm_thread + at->tlab_top);
    if (!at->allocated_bytes ||
        !memory_read(memory, vm_thread + at->allocated_bytes, &retired, sizeof retired))
        return -1;
    /* It may have taken a new buffer between the reads. */
    return (int64_t)((retired + (top - start < MAX_TLAB ? top - start : 0)) & INT64_MAX);
}

bool jvm_flag_is_on_now(const struct jvm *jvm, const char *name)
{
    const struct jvm_flag *flag = jvm_flag_find(&jvm->flags, name);
    return flag && memory_number(jvm->vm.memory, flag->address, 1);
}

void jvm_heap_range(const struct jvm *jvm, uint64_t *start, uint64_t *end)
{
    *start = jvm->heap.start;
    *end = jvm->heap.end;
}

bool jvm_refresh(struct jvm *jvm, bool mappings_changed, int64_t now)
{
    recent_memory_renew(&jvm->recent, now);
    code_cache_refresh(&jvm->code, memory_u64(jvm->vm.memory, jvm->compiles_address), now);
    methods_refresh(jvm->methods, now);
    if (mappings_changed)
        metaspace_refresh(&jvm->metaspace);
    uint32_t epoch =
        jvm->epochs.slack ? jvm->last_epoch : memory_u32(jvm->vm.memory, jvm->epochs.address);
    if (epoch != jvm->last_epoch || sites_replacements(jvm->sites) != jvm->replacements)
        jvm->restless_until = now + RESTLESS_TIME;
    jvm->last_epoch = epoch;
    jvm->replacements = sites_replacements(jvm->sites);
    return now < jvm->restless_until;
}

void jvm_snapshot(struct jvm *jvm, bool is_last, int64_t now)
{
    if (is_last)
        snapshots_finish(jvm->snapshots, now);
    else
        snapshots_step(jvm->snapshots, now);
}

void jvm_mark_gone(struct jvm *jvm)
{
    jvm->vm.memory->gone = jvm->recent.memory.gone = true;
}

bool jvm_is_gone(const struct jvm *jvm)
{
    return jvm->vm.memory->gone;
}

bool jvm_holds_code(const struct jvm *jvm, uint64_t pc)
{
    return code_cache_holds(&jvm->code, pc);
}

const char *jvm_region(const struct jvm *jvm, uint64_t address)
{
    if (jvm->heap.start <= address && address < jvm->heap.end)
        return "heap";
    if (jvm_holds_code(jvm, address))
        return "code";
    return metaspace_holds(&jvm->metaspace, address) ? "metaspace" : NULL;
}

enum stack_state jvm_unwind(struct jvm *jvm, struct walk *walk, struct native_walker native)
{
    const struct ring_stack *stack = walk->stack;
    struct java_unwinder unwinder = {&jvm->code, jvm->methods, jvm->sites, native};
    struct moment when = {(int64_t)stack->ts,
                          stack->flags & STACK_HAS_EPOCH ? stack->epoch : jvm->first_epoch};
    return java_unwind(&unwinder, walk, when);
}

enum stack_state jvm_unwind_frozen(struct jvm *jvm, struct walk *walk)
{
    struct java_unwinder unwinder = {&jvm->code, jvm->methods, jvm->sites, {0}};
    struct moment now = {jvm->recent.memory.read_after_ts,
                         memory_u32(jvm->vm.memory, jvm->epochs.address)};
    return java_unwind_frozen(&unwinder, walk, now);
}

struct thread_dump *jvm_dump_threads(struct jvm *jvm)
{
    return thread_dump_new(&jvm->threads, &jvm->vthreads);
}

void jvm_each_thread(const struct jvm *jvm,
                     void (*visit)(void *context, uint64_t vm_thread, pid_t ns_tid), void *context)
{
    java_threads_each(jvm->vm, visit, context);
}

bool jvm_thread_name(const struct jvm *jvm, uint64_t vm_thread, pid_t ns_tid,
                     const char *kernel_name, struct buffer *out)
{
    return java_thread_name(&jvm->threads, vm_thread, ns_tid, kernel_name, out);
}
