#include "analyze/derive/requests/overlapping.h"

#include "analyze/db/bulk/inserter.h"
#include "analyze/db/spool.h"
#include "common/idmap.h"

#define SQL "analyze/derive/requests/overlapping.sql"

enum {
    MAX_LIVE = 1024,    /* packets of one connection that are still followed */
    HANDED_ON_PART = 4, /* With fewer of its packets handed on, the reader serves them itself. */
    SMALL_SIZES = 64,   /* A PING or a WINDOW_UPDATE is under this, with what TLS adds. */
};

enum happening {
    UNMOUNTS,
    RESTS,
    WAKES,
    MOUNTS,
    READS,
    WRITES,
};

struct event {
    int64_t ts, what;      /* which they are sorted by */
    int64_t thread, other; /* the waker, the connection, or the virtual thread */
    int64_t id, bytes;
    bool polls, is_tls;
};

struct packet {
    struct connection *connection;
    int64_t id, read_ts;
    int64_t reader, run; /* since when the reader had been busy */
    int holders;
    bool is_claimed;
    bool had_passed; /* its virtual thread, when that unmounted */
    int64_t reply_ts, write_id, write_ts, reply_bytes;
};

struct packets {
    struct packet **items;
    size_t count, capacity;
};

struct packet_counts {
    int64_t read, handed_on;
};

struct connection {
    struct packets live; /* oldest first */
    int64_t loop;        /* the one thread that has written to it; -1 if several have */
    struct event last_write;
    struct packet_counts all, small_ones[SMALL_SIZES]; /* the latter by size, under TLS */
};

struct thread {
    int64_t busy_since; /* 0 while it rests */
    struct packet *carried;
    bool is_worker;     /* it was handed what it carries, and did not read it */
    bool has_passed;    /* it has written that, or woken the loop for it */
    struct packets due; /* whose replies it has been woken to write */
    struct connection *last_read;
    int64_t last_size; /* of the packet that it read last, until it hands that on; for the survey */
};

struct inference {
    struct idmap threads, connections;
    struct idmap unmounted; /* the packet that a virtual thread has taken along */
    struct inserter *rows;
};

static void *find_or_add(struct idmap *map, int64_t key, size_t size)
{
    if (!idmap_get_pointer(map, (uint64_t)key))
        idmap_set_pointer(map, (uint64_t)key, xcalloc(1, size));
    return idmap_get_pointer(map, (uint64_t)key);
}

static struct thread *thread_of(struct inference *all, int64_t key)
{
    return find_or_add(&all->threads, key, sizeof(struct thread));
}

static void note_write(struct packet *packet, const struct event *write)
{
    if (write->ts <= MAX_OF(packet->write_ts, packet->read_ts))
        return;
    packet->reply_ts = packet->reply_ts ? packet->reply_ts : write->ts;
    packet->write_ts = write->ts;
    packet->write_id = write->id;
    packet->reply_bytes = add_saturating(packet->reply_bytes, write->bytes);
}

static void carry(struct thread *thread, struct packet *packet, bool is_worker)
{
    if (thread->carried)
        thread->carried->holders--;
    thread->carried = packet;
    thread->is_worker = is_worker;
    thread->has_passed = false;
    if (packet) {
        packet->holders++;
        packet->is_claimed = true;
    }
}

static void add_due(struct thread *loop, struct packet *packet)
{
    if (loop->due.count >= MAX_LIVE)
        return;
    *ARRAY_PUSH(loop->due) = packet;
    packet->holders++;
}

static void store(struct inference *all, struct packet *packet)
{
    const int64_t values[] = {packet->id, packet->write_id, packet->reply_ts, packet->reply_bytes};
    for (size_t i = 0; i < COUNT_OF(values) && packet->write_id; i++)
        inserter_number(all->rows, values[i]);
    free(packet);
}

/* Stores those that nobody holds. An unclaimed one stays while a thread may yet take it up. */
static void tidy(struct inference *all, struct connection *connection)
{
    struct packets *live = &connection->live;
    int64_t held_run = INT64_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < live->count; i++)
        held_run = live->items[i]->holders ? MIN_OF(held_run, live->items[i]->run) : held_run;
    for (size_t i = 0; i < live->count; i++) {
        struct packet *packet = live->items[i];
        bool may_be_claimed =
            !packet->is_claimed && live->count - i < MAX_LIVE &&
            (packet->run >= held_run || thread_of(all, packet->reader)->busy_since == packet->run);
        if (packet->holders || may_be_claimed)
            live->items[kept++] = packet;
        else
            store(all, packet);
    }
    live->count = kept;
}

/* The oldest or newest unclaimed packet that was read in that time, by that reader unless it is 0.
 */
static struct packet *find_unclaimed(const struct connection *connection, int64_t reader,
                                     int64_t from, int64_t to, bool newest)
{
    for (size_t i = 0; connection && i < connection->live.count; i++) {
        struct packet *packet = connection->live.items[newest ? connection->live.count - 1 - i : i];
        if (!packet->is_claimed && (!reader || packet->reader == reader) &&
            packet->read_ts >= from && packet->read_ts <= to)
            return packet;
    }
    return NULL;
}

/* A worker that has a second reply has gone on to a packet which was waiting, if there is one. */
static struct packet *pass_on(struct thread *thread)
{
    struct packet *packet = thread->carried;
    struct packet *next =
        thread->has_passed && thread->is_worker
            ? find_unclaimed(packet->connection, 0, packet->run, packet->write_ts, false)
            : NULL;
    if (next)
        carry(thread, next, true);
    thread->has_passed = true;
    return thread->carried;
}

/* Where others are handed on, small packets of a size that mostly is not are the protocol's own. */
static void survey(struct inference *all, const struct event *event)
{
    struct thread *reader = thread_of(all, event->what == WAKES ? event->other : event->thread);
    if (event->what == READS) {
        reader->last_read = find_or_add(&all->connections, event->other, sizeof(struct connection));
        reader->last_size = event->bytes;
        reader->last_read->all.read++;
        if (event->is_tls && event->bytes > 0 && event->bytes < SMALL_SIZES)
            reader->last_read->small_ones[event->bytes].read++;
    } else if (event->what == WAKES && reader->last_size > 0) {
        reader->last_read->all.handed_on++;
        if (reader->last_size < SMALL_SIZES)
            reader->last_read->small_ones[reader->last_size].handed_on++;
    }
    if (event->what == WAKES || event->what == RESTS)
        reader->last_size = 0;
}

static bool is_protocols_own(const struct connection *connection, int64_t size)
{
    if (size <= 0 || size >= SMALL_SIZES)
        return false;
    struct packet_counts alike = connection->small_ones[size], all = connection->all;
    return 2 * alike.handed_on < alike.read &&
           HANDED_ON_PART * (all.handed_on - alike.handed_on) >= all.read;
}

static void take_read(struct inference *all, const struct event *event)
{
    struct thread *reader = thread_of(all, event->thread);
    struct connection *connection =
        find_or_add(&all->connections, event->other, sizeof *connection);
    reader->busy_since = reader->busy_since ? reader->busy_since : event->ts;
    reader->last_read = connection;
    if (is_protocols_own(connection, event->bytes))
        return;
    carry(reader, NULL, false);
    if (!connection->live.count ||
        connection->live.items[connection->live.count - 1]->run != reader->busy_since ||
        connection->live.count >= 2 * (size_t)MAX_LIVE)
        tidy(all, connection);
    if (connection->live.count >= 2 * (size_t)MAX_LIVE)
        return;
    struct packet *packet = *ARRAY_PUSH(connection->live) = xcalloc(1, sizeof *packet);
    *packet =
        (struct packet){connection, event->id, event->ts, event->thread, .run = reader->busy_since};
}

static void take_wake(struct inference *all, const struct event *event)
{
    struct thread *woken = thread_of(all, event->thread);
    woken->busy_since = event->ts;
    if (!event->other || event->other == event->thread)
        return;
    struct thread *waker = thread_of(all, event->other);
    struct packet *packet = waker->carried;
    if (event->polls || (woken->last_read && woken->last_read->loop == event->thread)) {
        if (packet && packet->connection->loop == event->thread)
            add_due(woken, pass_on(waker));
        return;
    }
    struct packet *next =
        find_unclaimed(waker->last_read, event->other, waker->busy_since, event->ts, true);
    if (next) /* It may as well run this one itself, and leave the reading to the other. */
        carry(waker, next, false);
    else if (packet && waker->is_worker) /* One that takes a task wakes the next. */
        next = find_unclaimed(packet->connection, 0, packet->run, event->ts, false);
    if (!next && !packet && waker->due.count)
        next = waker->due.items[waker->due.count - 1];
    carry(woken, next ? next : packet, true);
}

/* Those that were read with it may have been served without a sign. */
static void answer(struct packet *packet, const struct event *write)
{
    note_write(packet, write);
    const struct packets *live = &packet->connection->live;
    for (size_t i = 0; i < live->count && live->items[i]->run <= packet->run; i++)
        if (live->items[i]->run == packet->run && !live->items[i]->is_claimed &&
            !live->items[i]->write_id)
            note_write(live->items[i], write);
}

static void take_write(struct inference *all, const struct event *event)
{
    struct thread *writer = thread_of(all, event->thread);
    struct connection *connection =
        find_or_add(&all->connections, event->other, sizeof *connection);
    connection->loop = !connection->loop || connection->loop == event->thread ? event->thread : -1;
    connection->last_write = *event;
    size_t kept = 0, due = writer->due.count;
    for (size_t i = 0; i < due; i++) {
        struct packet *packet = writer->due.items[i];
        if (packet->connection != connection) {
            writer->due.items[kept++] = packet;
            continue;
        }
        answer(packet, event);
        /* That may have been only its first step, and the loop goes on to hand out the next. */
        if (!writer->carried || writer->carried->read_ts < packet->read_ts)
            carry(writer, packet, false);
        packet->holders--;
    }
    writer->due.count = kept;
    if (kept < due)
        return;
    struct packet *own =
        writer->is_worker && writer->carried
            ? NULL
            : find_unclaimed(connection, event->thread, writer->busy_since, event->ts, false);
    if (own)
        carry(writer, own, false);
    if (writer->carried && writer->carried->connection == connection)
        answer(pass_on(writer), event);
}

static void take_rest(struct inference *all, const struct event *event)
{
    struct thread *thread = thread_of(all, event->thread);
    struct packet *packet = thread->carried;
    /* It may have found the loop awake, or another thread writing. */
    if (packet && packet->connection->loop != event->thread &&
        (!thread->has_passed || packet->write_ts < thread->busy_since)) {
        struct connection *connection = packet->connection;
        struct thread *loop = connection->loop > 0 ? thread_of(all, connection->loop) : NULL;
        if (connection->last_write.ts > thread->busy_since)
            note_write(packet, &connection->last_write);
        if (loop && loop->busy_since)
            add_due(loop, packet);
    }
    carry(thread, NULL, false);
    for (; thread->due.count; thread->due.count--)
        thread->due.items[thread->due.count - 1]->holders--;
    thread->busy_since = 0;
}

static void take_unmount(struct inference *all, const struct event *event)
{
    struct thread *carrier = thread_of(all, event->thread);
    struct packet *own =
        find_unclaimed(carrier->last_read, event->thread, carrier->busy_since, event->ts, false);
    if (!carrier->carried && own)
        carry(carrier, own, true);
    if (!carrier->carried || all->unmounted.count >= MAX_LIVE ||
        idmap_get_pointer(&all->unmounted, (uint64_t)event->other))
        return;
    idmap_set_pointer(&all->unmounted, (uint64_t)event->other, carrier->carried);
    carrier->carried->had_passed = carrier->has_passed;
    carrier->carried = NULL;
}

static void take_mount(struct inference *all, const struct event *event)
{
    struct packet *packet = idmap_get_pointer(&all->unmounted, (uint64_t)event->other);
    if (!packet)
        return;
    idmap_remove(&all->unmounted, (uint64_t)event->other);
    struct thread *carrier = thread_of(all, event->thread);
    carry(carrier, packet, true);
    carrier->has_passed = packet->had_passed;
    packet->holders--;
}

static void add_mount(void *events, const int64_t *row)
{
    spool_add(events, &(struct event){row[0], MOUNTS, .thread = row[2], .other = row[3]});
    if (row[4]) /* A brief mount has no length. */
        spool_add(events, &(struct event){add_saturating(row[0], MAX_OF(row[1], 1)), UNMOUNTS,
                                          .thread = row[2], .other = row[3]});
}

static void add_transfer(void *events, const int64_t *row)
{
    spool_add(events, &(struct event){row[0], row[1] ? WRITES : READS, row[2], row[3], row[4],
                                      row[5], .is_tls = row[6]});
}

static void add_rest(void *events, const int64_t *row)
{
    spool_add(events, &(struct event){.ts = row[0], .what = RESTS, .thread = row[2]});
    spool_add(events, &(struct event){add_saturating(row[0], row[1]), WAKES, row[2], row[3],
                                      .polls = row[4]});
}

static void inference_free(struct inference *all)
{
    IDMAP_FOR_EACH (entry, &all->threads) {
        free((void *)((struct thread *)entry->pointer)->due.items);
        free(entry->pointer);
    }
    IDMAP_FOR_EACH (entry, &all->connections) {
        struct connection *connection = entry->pointer;
        for (size_t i = 0; i < connection->live.count; i++)
            store(all, connection->live.items[i]);
        free((void *)connection->live.items);
        free(connection);
    }
    idmap_free(&all->threads);
    idmap_free(&all->unmounted);
    idmap_free(&all->connections);
}

int overlapping_add_spans(struct db *db)
{
    static void (*const takers[])(struct inference *, const struct event *) = {
        [UNMOUNTS] = take_unmount, [MOUNTS] = take_mount, [RESTS] = take_rest,
        [WAKES] = take_wake,       [READS] = take_read,   [WRITES] = take_write};
    struct query *any = db_query(db, SQL, "has_transfers");
    bool has_transfers = query_next(any);
    TRY(query_end(any));
    if (!has_transfers)
        return 0;
    TRY(db_run(db, SQL, "begin"));
    struct spool *events = spool_new(sizeof(struct event), 2);
    int error = query_visit(db_query(db, SQL, "transfers"), add_transfer, events);
    if (!error)
        error = query_visit(db_query(db, SQL, "rests"), add_rest, events);
    if (!error)
        error = query_visit(db_query(db, SQL, "mounts"), add_mount, events);
    struct inference all = {
        .rows = inserter_new(db, "carried", "read_id, write_id, reply_ts, reply_bytes")};
    spool_rewind(events);
    for (const struct event *event; !error && (event = spool_next(events));)
        survey(&all, event);
    spool_rewind(events);
    for (const struct event *event; !error && (event = spool_next(events));)
        takers[event->what](&all, event);
    inference_free(&all);
    TRY(inserter_end(all.rows, spool_end(events, error)));
    return db_run(db, SQL, "add_spans");
}
