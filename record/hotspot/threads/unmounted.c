#include "record/hotspot/threads/unmounted.h"

#include <string.h>

#include "record/hotspot/threads/java_threads.h"

enum {
    MAX_SCOPES = 64, /* that one thread has open */
    LINK_SIZE = 16,  /* the return address and frame pointer, just outside a chunk's frames */
};

struct listing {
    struct vthread_list *list;
    const struct vthreads *vthreads;
    struct objects *objects;
    struct idmap seen;
};

static void add_thread(void *context, uint64_t thread, uint64_t unused)
{
    struct listing *listing = context;
    struct vthread_list *list = listing->list;
    (void)unused;
    if (idmap_get(&listing->seen, thread) ||
        heap_class_of(&listing->objects->heap, thread) != listing->vthreads->thread_class)
        return;
    if (list->objects.count == MAX_LISTED_VTHREADS) {
        list->missed = "there were more than 100,000 virtual threads, and the rest were left out";
        return;
    }
    idmap_set(&listing->seen, thread, 1);
    *ARRAY_PUSH(list->objects) = thread;
}

static void add_container(void *context, uint64_t reference, uint64_t unused)
{
    struct objects *objects = ((struct listing *)context)->objects;
    uint64_t container = object_field(objects, reference, "referent");
    (void)unused;
    objects_each_entry(objects,
                       object_field(objects, container, "threads")
                           ?: object_field(objects, container, "virtualThreads"),
                       add_thread, context);
}

/* A structured scope is known only to the thread that opened it. */
static void add_scopes(struct listing *listing, uint64_t thread)
{
    struct objects *objects = listing->objects;
    uint64_t scope = object_field(objects, thread, "headStackableScopes");
    for (int i = 0; scope && i < MAX_SCOPES; i++) {
        objects_each_entry(objects,
                           object_field(objects, object_field(objects, scope, "flock"), "threads"),
                           add_thread, listing);
        scope = object_field(objects, scope, "previous");
    }
}

static void add_scopes_of_platform_thread(void *context, uint64_t vm_thread, pid_t ns_tid)
{
    struct listing *listing = context;
    (void)ns_tid;
    add_scopes(listing, java_thread_object(&listing->objects->heap, vm_thread));
}

static void add_descriptor(void *context, uint64_t number, uint64_t thread)
{
    struct listing *listing = context;
    idmap_set(&listing->list->descriptors, thread,
              object_number(listing->objects, number, "value", sizeof(int32_t)) + 1);
}

static void add_poller(void *context, uint64_t poller, uint64_t unused)
{
    struct objects *objects = ((struct listing *)context)->objects;
    (void)unused;
    objects_each_entry(objects, object_field(objects, poller, "map"), add_descriptor, context);
}

void vthread_list_read(struct vthread_list *list, struct vthreads *vthreads,
                       struct objects *objects)
{
    struct listing listing = {list, vthreads, objects, {0}};
    *list = (struct vthread_list){0};
    if (!vthreads->containers_class)
        vthreads->containers_class =
            objects_find_class(objects, "jdk/internal/vm/ThreadContainers");
    if (!vthreads->poller_class)
        vthreads->poller_class = objects_find_class(objects, "sun/nio/ch/Poller");

    uint64_t root = class_static_field(objects, vthreads->containers_class, "ROOT_CONTAINER");
    uint64_t loose =
        root ? class_static_field(objects, heap_class_of(&objects->heap, root), "VTHREADS") : 0;
    if (!loose)
        list->missed = "this JVM keeps no list of the virtual threads that no executor started, as "
                       "under -Djdk.trackAllThreads=false";
    objects_each_entry(objects, loose, add_thread, &listing);
    objects_each_entry(
        objects, class_static_field(objects, vthreads->containers_class, "CONTAINER_REGISTRY"),
        add_container, &listing);
    java_threads_each(objects->heap.vm, add_scopes_of_platform_thread, &listing);
    for (size_t i = 0; i < list->objects.count; i++)
        add_scopes(&listing, list->objects.items[i]);

    uint64_t pollers = class_static_field(objects, vthreads->poller_class, "POLLERS")
                           ?: class_static_field(objects, vthreads->poller_class, "POLLER_GROUP");
    objects_each_element(objects,
                         pollers
                             ? object_field(objects, pollers, "readPollers")
                             : class_static_field(objects, vthreads->poller_class, "READ_POLLERS"),
                         add_poller, &listing);
    idmap_free(&listing.seen);
}

void vthread_list_free(struct vthread_list *list)
{
    free(list->objects.items);
    idmap_free(&list->descriptors);
    *list = (struct vthread_list){0};
}

enum vthread_state vthread_state(struct objects *objects, uint64_t vthread)
{
    /* VirtualThread's own constants, which keep their numbers from JDK 21.0.2 on. */
    static const enum vthread_state states[] = {
        [1] = VTHREAD_READY,  [4] = VTHREAD_PARKED,   [7] = VTHREAD_PARKED,
        [9] = VTHREAD_READY,  [11] = VTHREAD_READY,   [13] = VTHREAD_ENTERING,
        [14] = VTHREAD_READY, [16] = VTHREAD_WAITING, [18] = VTHREAD_WAITING,
    };
    uint64_t state = object_number(objects, vthread, "state", sizeof(uint8_t));
    if (object_field(objects, vthread, "carrierThread") || state >= COUNT_OF(states))
        return VTHREAD_ELSEWHERE;
    return states[state] || !vthread_tail(objects, vthread) ? states[state] : VTHREAD_PARKED;
}

uint64_t vthread_tail(struct objects *objects, uint64_t vthread)
{
    return object_field(objects, object_field(objects, vthread, "cont"), "tail");
}

static void copy_span(struct memory *memory, uint64_t from, uint64_t to, struct ring_stack *stack)
{
    for (uint64_t size; from < to; from += size) {
        if (stack->page_count == MAX_STACK_PAGES) {
            stack->flags |= STACK_IS_CUT;
            return;
        }
        struct ring_page *page = &stack->pages[stack->page_count++];
        size = MIN_OF(STACK_PAGE_SIZE - from % STACK_PAGE_SIZE, to - from);
        page->address = from;
        page->size = memory_read(memory, from, page->bytes, size) ? size : 0;
    }
}

void vthread_copy_stack(const struct vthreads *vthreads, struct objects *objects, uint64_t vthread,
                        struct ring_stack *stack)
{
    const struct vthread_config *at = vthreads->config;
    struct memory *memory = objects->heap.vm.memory;
    uint64_t chunk = vthread_tail(objects, vthread);
    memset(stack, 0, offsetof(struct ring_stack, kernel));
    for (int i = 0; chunk && i < MAX_CHUNKS; i++) {
        struct frozen_chunk frozen = stack->chunks.each[i] =
            frozen_chunk_of(at, chunk, memory_u32(memory, chunk + at->sp_field),
                            memory_u32(memory, chunk + at->bottom_field),
                            memory_u32(memory, chunk + at->size_field));
        if (frozen.size)
            copy_span(memory, chunk_sp(frozen) - LINK_SIZE, chunk_bottom(frozen), stack);
        chunk = heap_field(&objects->heap, chunk, at->parent_field);
    }
}
