#include "record/hotspot/threads/java_threads.h"

#include <string.h>

#include "common/text.h"
#include "record/hotspot/metadata/classes.h"

typedef struct memory *memory_of;
#define read_u64 memory_u64
#include "bpf/shared/thread_slot.h"

enum {
    MAX_THREADS = 100000
};

typedef ARRAY(uint64_t) address_list;

/* Oldest first. */
static address_list list_threads(struct vm vm)
{
    address_list threads = {0};
    if (vm.at->thread_list_items != ABSENT) {
        uint64_t list = memory_u64(vm.memory, vm.at->thread_list);
        size_t count = MIN_OF(memory_u32(vm.memory, list + vm.at->thread_list_length), MAX_THREADS);
        ARRAY_RESERVE(threads, count);
        if (memory_read(vm.memory, memory_u64(vm.memory, list + vm.at->thread_list_items),
                        threads.items, 8 * count))
            threads.count = count;
        return threads;
    }
    for (uint64_t thread = memory_u64(vm.memory, vm.at->first_thread);
         thread && threads.count < MAX_THREADS;
         thread = memory_u64(vm.memory, thread + vm.at->next_thread))
        *ARRAY_PUSH(threads) = thread;
    for (size_t i = 0; i < threads.count / 2; i++) {
        uint64_t newer = threads.items[i];
        threads.items[i] = threads.items[threads.count - 1 - i];
        threads.items[threads.count - 1 - i] = newer;
    }
    return threads;
}

bool java_threads_have_started(struct vm vm)
{
    address_list threads = list_threads(vm);
    free(threads.items);
    return threads.count >= 2;
}

pid_t java_thread_ns_tid(struct vm vm, uint64_t vm_thread)
{
    return (pid_t)memory_u32(vm.memory, memory_u64(vm.memory, vm_thread + vm.at->os_thread) +
                                            vm.at->os_thread_id);
}

void java_threads_each(struct vm vm, void (*visit)(void *context, uint64_t vm_thread, pid_t ns_tid),
                       void *context)
{
    address_list threads = list_threads(vm);
    for (size_t i = 0; i < threads.count; i++)
        visit(context, threads.items[i], java_thread_ns_tid(vm, threads.items[i]));
    free(threads.items);
}

static uint64_t pthread_of(struct vm vm, uint64_t vm_thread)
{
    return memory_u64(vm.memory, memory_u64(vm.memory, vm_thread + vm.at->os_thread) +
                                     vm.at->os_thread_pthread);
}

static bool find_thread_slot(struct vm vm, uint64_t first, uint64_t second,
                             struct thread_slot *slot)
{
    SCOPED(cached_memory) cache = cached_memory(vm.memory);
    struct known_thread known[] = {{pthread_of(vm, first), first},
                                   {pthread_of(vm, second), second}};
    return thread_slot_find(&cache.memory, known, slot);
}

uint64_t java_thread_object(const struct java_heap *heap, uint64_t vm_thread)
{
    struct vm vm = heap->vm;
    uint64_t slot = vm_thread + vm.at->thread_object;
    return heap_root(heap,
                     vm.at->threads_use_handles == ABSENT ? slot : memory_u64(vm.memory, slot));
}

bool java_threads_open(struct java_threads *threads, const struct java_heap *heap,
                       struct jvm_config *config)
{
    struct vm vm = heap->vm;
    uint64_t thread_class = memory_u64(vm.memory, vm.at->thread_class);
    *threads = (struct java_threads){heap, class_field_offset(vm, thread_class, "name"),
                                     class_field_offset(vm, thread_class, "eetop")};

    /* The two oldest are main and Reference Handler, or Finalizer: all plain JavaThreads. */
    address_list all = list_threads(vm);
    bool found =
        all.count >= 2 && find_thread_slot(vm, all.items[0], all.items[1], &config->thread_slot);
    config->thread_vtable = found ? memory_u64(vm.memory, all.items[0]) : 0;
    config->os_thread = (uint32_t)vm.at->os_thread;
    config->os_thread_id = (uint32_t)vm.at->os_thread_id;
    config->anchor = (uint32_t)vm.at->thread_anchor;
    if (vm.at->monitor_object != ABSENT && vm.at->monitor_owner != ABSENT) {
        config->monitor_object = (uint32_t)vm.at->monitor_object;
        config->monitor_owner = (uint32_t)vm.at->monitor_owner;
        config->monitor_has_handle = vm.at->threads_use_handles != ABSENT;
    }
    /* From JDK 19 a platform thread's status is in an object of its own. */
    config->thread_object = (uint32_t)vm.at->thread_object;
    config->object_has_handle = vm.at->threads_use_handles != ABSENT;
    config->holder_field = class_field_offset(vm, thread_class, "holder");
    uint64_t holder =
        found ? heap_field(heap, java_thread_object(heap, all.items[0]), config->holder_field) : 0;
    config->status_field =
        class_field_offset(vm, holder ? heap_class_of(heap, holder) : thread_class, "threadStatus");
    config->self_field = threads->self_field;
    config->blocker_field = class_field_offset(vm, thread_class, "parkBlocker");
    /* Its class has no other field, and may not be loaded yet. So it is the first after the header.
     */
    config->lock_owner_field = heap->compact_headers                       ? 8
                               : heap->narrow_classes && heap->narrow_oops ? 12
                                                                           : 16;
    config->thread_state = (uint32_t)vm.at->thread_state;
    config->state_in_native = (uint32_t)vm.at->state_in_native;
    config->entering_monitor = (uint32_t)vm.at->entering_monitor;
    config->waiting_monitor = (uint32_t)vm.at->waiting_monitor;
    free(all.items);
    return found;
}

static bool append_java_name(const struct java_threads *threads, uint64_t vm_thread,
                             struct buffer *out)
{
    const struct java_heap *heap = threads->heap;
    struct vm vm = heap->vm;
    uint64_t object = java_thread_object(heap, vm_thread);
    return object && memory_u64(vm.memory, object + threads->self_field) == vm_thread &&
           heap_text_append(heap, heap_field(heap, object, threads->name_field), out) && out->size;
}

/* The collector's threads have no Java object. Not all have this field, so it must look right. */
static bool append_vm_name(struct vm vm, uint64_t vm_thread, const char *kernel_name,
                           struct buffer *out)
{
    char name[80];
    if (vm.at->named_thread_name == ABSENT ||
        !memory_text(vm.memory, memory_u64(vm.memory, vm_thread + vm.at->named_thread_name), name,
                     sizeof name))
        return false;
    bool agrees = kernel_name[0] && text_starts_with(name, kernel_name);
    if (!agrees && !strstr(name, "Thread") && !strstr(name, "thread") &&
        !text_starts_with(name, "Gang worker"))
        return false;
    buffer_append_text(out, name);
    return true;
}

bool java_thread_name(const struct java_threads *threads, uint64_t vm_thread, pid_t ns_tid,
                      const char *kernel_name, struct buffer *out)
{
    struct vm vm = threads->heap->vm;
    out->size = 0;
    bool found = append_java_name(threads, vm_thread, out);
    /* A stale pointer can lead to another String, so the kernel's first bytes must agree. */
    bool may_be_stale = threads->heap->has_stale_pointers && !threads->heap->forwarding.colours;
    if (found && may_be_stale && strcmp(buffer_text(out), "main") != 0 &&
        !text_starts_with(buffer_text(out), kernel_name))
        return false;
    if (!found) {
        out->size = 0;
        found = append_vm_name(vm, vm_thread, kernel_name, out);
    }
    /* Last, since the thread may have ended meanwhile, and its memory gone to another. */
    return found && java_thread_ns_tid(vm, vm_thread) == ns_tid;
}
