#include "record/looks/blocked.h"

#include <string.h>

#include "bpf/waits/flags.h"
#include "common/units.h"
#include "record/looks/waiter.h"
#include "record/sources/waits/reasons.h"
#include "schema/secrets.h"

/* A long recheck, or a sleep from before the recording, is one wait with what follows at once. */
#define RECHECK_GAP (20 * MILLISECOND)

enum {
    ROWS_PER_FLUSH = 4096
};

/* What is remembered of a platform thread from one look to the next. */
struct known_thread {
    uint64_t round;  /* the last in which it was seen */
    int64_t wait_ts; /* of the wait that the frames are of */
    uint32_t *frames;
    size_t frame_count;
    enum stack_state state;
    int64_t entering_ts, entering_end; /* of its sleeps before a monitor so far */
};

struct blocked {
    const struct settings *settings;
    struct threads *threads;
    struct output *output;
    struct cause_reader causes;
    uint64_t round;
    struct idmap known; /* by serial */
    /* By process and id: since when a virtual thread is known not to have run. */
    struct idmap unmounted_since, next_unmounted_since;
    uint32_t mount_window; /* in the round before */

    /* Of the look at hand. */
    pid_t pid;
    struct look *look;
    struct thread_dump *dump;
    ARRAY(struct waiter) waiters;
    struct intern frames, names;
    struct walk walk;
};

struct blocked *blocked_new(const struct settings *settings, struct threads *threads,
                            struct output *output)
{
    struct blocked *blocked = xcalloc(1, sizeof *blocked);
    blocked->settings = settings;
    blocked->threads = threads;
    blocked->output = output;
    blocked->walk.encoder = output_encoder(output);
    return blocked;
}

void blocked_begin(struct blocked *blocked, pid_t pid)
{
    blocked->pid = pid;
    blocked->waiters.count = 0;
    intern_free(&blocked->frames);
    intern_free(&blocked->names);
}

static void known_free(struct known_thread *known)
{
    free(known->frames);
    free(known);
}

void blocked_free(struct blocked *blocked)
{
    if (!blocked)
        return;
    blocked_begin(blocked, 0);
    IDMAP_FOR_EACH (each, &blocked->known)
        known_free(each->pointer);
    idmap_free(&blocked->known);
    idmap_free(&blocked->unmounted_since);
    idmap_free(&blocked->next_unmounted_since);
    cause_reader_free(&blocked->causes);
    free(blocked->waiters.items);
    free(blocked);
}

void blocked_forget_others(struct blocked *blocked)
{
    struct idmap kept = {0};
    IDMAP_FOR_EACH (each, &blocked->known) {
        struct known_thread *known = each->pointer;
        if (known->round == blocked->round)
            idmap_set_pointer(&kept, each->key, known);
        else
            known_free(known);
    }
    idmap_free(&blocked->known);
    blocked->known = kept;
    idmap_free(&blocked->unmounted_since);
    blocked->unmounted_since = blocked->next_unmounted_since;
    blocked->next_unmounted_since = (struct idmap){0};
    blocked->mount_window = blocked->settings->mount_window;
    blocked->round++;
}

static uint64_t vthread_key(pid_t pid, int64_t id)
{
    return (uint64_t)pid << 41 ^ (uint64_t)id;
}

static struct known_thread *known_thread(struct blocked *blocked, const struct ring_event *raw)
{
    struct known_thread *known = idmap_get_pointer(&blocked->known, raw->serial);
    if (!known)
        idmap_set_pointer(&blocked->known, raw->serial, known = xcalloc(1, sizeof *known));
    known->round = blocked->round;
    return known;
}

static int64_t start_of(const struct known_thread *known, const struct ring_event *raw)
{
    int64_t ts = (int64_t)raw->ts, gap = ts - known->entering_end;
    if (raw->wait.flags & WAIT_TO_ENTER && gap >= 0 && gap < RECHECK_GAP)
        return known->entering_ts;
    return raw->wait.flags & WAIT_IS_OPEN ? ts - raw->wait.earlier_ms * MILLISECOND : ts;
}

static struct waiter *add_waiter(struct blocked *blocked, const struct walk *walk,
                                 struct wait_reason reason, const struct open_wait_row *row)
{
    struct waiter *waiter = ARRAY_PUSH(blocked->waiters);
    *waiter = (struct waiter){.row = *row};
    waiter->row.name = row->name ? intern_keep(&blocked->names, row->name) : NULL;
    waiter->row.cause = blocked_cause_name(reason.cause);
    waiter->row.idle = reason.idle;
    waiter->row.pinned = reason.pinned;
    waiter->row.awaits = reason.awaits;
    if (walk && walk->count) {
        waiter->frames = intern_add(&blocked->frames, walk->frames, walk->count * sizeof(uint32_t));
        waiter->state = walk->state;
    }
    return waiter;
}

static const struct walk *recall_stack(struct blocked *blocked, struct known_thread *known,
                                       const struct event *event)
{
    const struct walk *walk = event->walk;
    if (walk) {
        free(known->frames);
        known->frames = xmemdup(walk->frames, walk->count * sizeof *walk->frames);
        known->frame_count = walk->count;
        known->state = walk->state;
        known->wait_ts = (int64_t)event->raw->ts;
    }
    if (walk || known->wait_ts != (int64_t)event->raw->ts)
        return walk;
    memcpy(blocked->walk.frames, known->frames, known->frame_count * sizeof *known->frames);
    blocked->walk.count = known->frame_count;
    blocked->walk.state = known->state;
    return &blocked->walk;
}

void blocked_handle(struct blocked *blocked, const struct event *event)
{
    const struct ring_event *raw = event->raw;
    if (raw->vthread > 0 && blocked->unmounted_since.count)
        idmap_remove(&blocked->unmounted_since, vthread_key((pid_t)raw->pid, raw->vthread));
    if (raw->kind != EVENT_WAIT && raw->kind != EVENT_OPEN_WAIT)
        return;
    int64_t dur = (int64_t)raw->wait.parts[WAIT_BLOCKED], end = (int64_t)raw->ts + dur;
    if (raw->wait.flags & WAIT_IS_OPEN && dur && (pid_t)raw->pid == blocked->pid) {
        struct known_thread *known = known_thread(blocked, raw);
        const struct walk *walk = recall_stack(blocked, known, event);
        bool is_jvm = event->process && event->process->jvm;
        int64_t ts = start_of(known, raw);
        add_waiter(blocked, walk, cause_of_wait(&blocked->causes, raw, walk, is_jvm),
                   &(struct open_wait_row){.ts = MAX_OF(ts, 1),
                                           .pid = raw->pid,
                                           .tid = raw->tid,
                                           .vthread = raw->vthread,
                                           .dur = end - MAX_OF(ts, 1)});
    } else if (raw->wait.flags & WAIT_TO_ENTER &&
               (dur >= LONG_RECHECK_NS || raw->ts <= blocked->settings->followed_ts)) {
        struct known_thread *known = known_thread(blocked, raw);
        known->entering_ts = start_of(known, raw);
        known->entering_end = end + (int64_t)raw->wait.parts[WAIT_THROTTLED] +
                              (int64_t)raw->wait.parts[WAIT_RUN_QUEUE];
    }
}

static void set_blocker(struct blocked *blocked, struct waiter *waiter, struct blocker blocker)
{
    struct open_wait_row *row = &waiter->row;
    waiter->blocker = blocker;
    row->owner_vthread = blocker.owner_vthread;
    row->owner_tid = blocker.owner_has_ended ? OWNER_HAS_ENDED
                     : blocker.owner_ns_tid
                         ? process_tid_of(blocked->look->process, blocker.owner_ns_tid)
                         : 0;
    if (blocker.is_monitor || (!row->awaits && (row->owner_tid || row->owner_vthread))) {
        row->awaits = "lock";
        row->idle &= !blocker.is_monitor;
    }
}

/* Whether no mount of that process can have gone unseen since the round before. */
static bool mounts_were_watched(const struct blocked *blocked)
{
    return blocked->look->process->watches[SOURCE_MOUNTS].uprobes && blocked->mount_window &&
           blocked->mount_window == blocked->settings->mount_window;
}

static void add_unmounted(void *context, const struct unmounted_thread *thread)
{
    struct blocked *blocked = context;
    const struct look *look = blocked->look;
    struct walk *walk = &blocked->walk;
    walk->stack = thread->stack;
    walk->count = walk->mark_count = walk->word_count = 0;
    walk->ran_out = false;
    walk->state = jvm_unwind_frozen(look->process->jvm, walk);
    struct wait_reason reason = cause_of_unmount(&blocked->causes, walk, true);
    if (thread->state == VTHREAD_READY)
        reason = (struct wait_reason){.cause = CAUSE_RUN_QUEUE, .awaits = "carrier"};
    else if (thread->state >= VTHREAD_ENTERING || reason.cause == CAUSE_OTHER_WAIT)
        reason.cause = thread->state >= VTHREAD_ENTERING ? CAUSE_MONITOR : CAUSE_PARK;
    reason.idle |= thread->state == VTHREAD_PARKED && thread->descriptor >= 0 &&
                   idmap_get(&look->client_sockets, (uint64_t)thread->descriptor);

    uint64_t key = vthread_key(blocked->pid, thread->id);
    int64_t ts =
        mounts_were_watched(blocked) ? (int64_t)idmap_get(&blocked->unmounted_since, key) : 0;
    ts = ts ?: look->ts;
    idmap_set(&blocked->next_unmounted_since, key, (uint64_t)ts);
    struct waiter *waiter = add_waiter(blocked, walk, reason,
                                       &(struct open_wait_row){.ts = ts,
                                                               .pid = blocked->pid,
                                                               .vthread = thread->id,
                                                               .dur = look->ts - ts,
                                                               .name = thread->name,
                                                               .unmounted = true});
    if (thread->state == VTHREAD_READY) /* whether it yielded or was woken */
        waiter->row.cause = causes[CAUSE_RUN_QUEUE].name;
    waiter->address = thread->object;
    set_blocker(blocked, waiter, thread_dump_unmounted_blocker(blocked->dump, thread->object));
}

static bool still_waits(void *context, const struct waiter *waiter)
{
    struct blocked *blocked = context;
    struct blocker now = waiter->row.unmounted
                             ? thread_dump_unmounted_blocker(blocked->dump, waiter->address)
                             : thread_dump_blocker(blocked->dump, waiter->address);
    return now.address == waiter->blocker.address &&
           now.owner_ns_tid == waiter->blocker.owner_ns_tid &&
           now.owner_vthread == waiter->blocker.owner_vthread;
}

/* Returns why some virtual threads may be lacking, or NULL. */
static const char *read_jvm(struct blocked *blocked, struct jvm *jvm)
{
    const struct look *look = blocked->look;
    bool lists_vthreads = look->lists_vthreads;
    blocked->dump = jvm_dump_threads(jvm);
    for (size_t i = 0; i < blocked->waiters.count; i++) {
        struct waiter *waiter = &blocked->waiters.items[i];
        waiter->address = threads_vm_thread(blocked->threads, (pid_t)waiter->row.tid);
        if (waiter->address && (!waiter->row.idle || !look->age))
            set_blocker(blocked, waiter, thread_dump_blocker(blocked->dump, waiter->address));
        lists_vthreads |= waiter->row.pinned || waiter->row.owner_vthread;
    }
    const char *missed = lists_vthreads && jvm_carrier_count(jvm)
                             ? thread_dump_each_unmounted(blocked->dump, add_unmounted, blocked)
                             : NULL;
    waiters_find_deadlocks(blocked->waiters.items, blocked->waiters.count, still_waits, blocked);
    return missed;
}

static void write_waiter(struct blocked *blocked, const struct waiter *waiter, struct idmap *locks)
{
    struct open_wait_row row = waiter->row;
    struct walk *walk = &blocked->walk;
    if (waiter->frames) {
        const struct interned *frames = intern_get(&blocked->frames, waiter->frames);
        memcpy(walk->frames, frames->bytes, frames->size);
        row.stack_id = encoder_stack(walk->encoder, walk->frames, frames->size / sizeof(uint32_t),
                                     waiter->state);
    }
    /* A number tells locks apart as well as an address does, and gives nothing away. */
    uint64_t address = waiter->blocker.address;
    if (address && !idmap_get(locks, address))
        idmap_set(locks, address, locks->count + 1);
    row.lock = address ? (int64_t)idmap_get(locks, address) : 0;
    row.class = waiter->blocker.class;
    row.look_ts = blocked->look->ts;
    if (!row.unmounted)
        row.thread_id = threads_describe(blocked->threads, (pid_t)row.tid, &row.name);
    SCOPED(buffer) name = {0};
    if (row.name) {
        append_safe_urls(&name, row.name);
        row.name = buffer_text(&name);
    }
    encoder_add(walk->encoder, &open_wait_type, &row);
}

int blocked_write(struct blocked *blocked, struct look *look)
{
    blocked->look = look;
    bool is_worth_reading = !look->age || look->lists_vthreads;
    for (size_t i = 0; i < blocked->waiters.count; i++)
        is_worth_reading |= !blocked->waiters.items[i].row.idle;
    const char *missed =
        look->process->jvm && is_worth_reading ? read_jvm(blocked, look->process->jvm) : NULL;
    SCOPED(idmap) locks = {0};
    int err = 0;
    for (size_t i = 0; i < blocked->waiters.count && !err; i++) {
        const struct waiter *waiter = &blocked->waiters.items[i];
        if (look->age && !waiter->is_owner && (waiter->row.idle || waiter->row.dur < look->age))
            continue;
        write_waiter(blocked, waiter, &locks);
        if (++look->rows % ROWS_PER_FLUSH == 0)
            err = output_flush_if_due(blocked->output, monotonic_ns());
    }
    ENCODE(blocked->walk.encoder, look, .ts = look->ts, .dur = monotonic_ns() - look->ts,
           .pid = blocked->pid, .threshold = look->age, .missed = missed);
    thread_dump_free(blocked->dump);
    blocked->dump = NULL;
    blocked_begin(blocked, 0);
    return err;
}
