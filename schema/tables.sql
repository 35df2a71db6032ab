-- The tables and views of a stallview database.
--
-- `ts` is the start of a span, in nanoseconds since the Unix epoch: monotonic time plus one offset
-- per recording. `dur` is nanoseconds. Every `id` is unique across the database. `pid` and `tid`
-- are as the recorder saw them.
--
-- An event row has `recording_id, ts, pid, tid, cpu`, and
--   thread_id  its row in `threads`; unlike a tid, never reused
--   stack_id   its row in `stacks`, or NULL
--   vthread    Thread.threadId() of the mounted virtual thread; NULL if none, -1 if unreadable
--
-- Raw tables stay as they were imported, and the others are derived from them. Where a table of
-- events needs tidying, the import fills a twin with the same columns, such as `raw_wait_rows`.
-- analyze/db/raw_tables.c lists both kinds.

CREATE TABLE recordings (
    id       INTEGER PRIMARY KEY,
    host     TEXT,
    kernel   TEXT,
    ts       INTEGER,
    dur      INTEGER,
    complete INTEGER,  -- 1 if the recorder stopped in good order and only --keep took parts
    fault_threshold INTEGER  -- as in `sources`; a fault that took less is called fast
);

-- The wall clock as it was read at `ts`. They differ once the clock has been stepped.
CREATE TABLE clocks (
    recording_id INTEGER,
    ts           INTEGER,
    wall_ts      INTEGER
);

-- Settings of the host (pid is NULL) and of each process. docs/sources.md lists the keys.
CREATE TABLE facts (
    recording_id INTEGER,
    pid          INTEGER,
    key          TEXT,
    value        TEXT
);
CREATE UNIQUE INDEX facts_key ON facts (recording_id, ifnull(pid, 0), key);

-- What was watched, and when. A row without a pid holds for every process.
CREATE TABLE sources (
    recording_id INTEGER,
    pid          INTEGER,
    source       TEXT,
    state        TEXT,     -- on, partial or unavailable
    reason       TEXT,     -- why it is partial or unavailable
    from_ts      INTEGER,
    to_ts        INTEGER,
    threshold    INTEGER   -- nanoseconds, for a source that has one
);
CREATE UNIQUE INDEX sources_key ON sources (recording_id, ifnull(pid, 0), source, from_ts);

-- Events that happened in the span and are not in their table. Under the source `stacks`, the
-- events are there, but without the stack that was due to them. Under `recording`, a part of the
-- files is damaged or missing, and `count` is of chunks, whose events nobody counted.
-- Under `keep`, such chunks were deleted by --keep.
CREATE TABLE losses (
    recording_id INTEGER,
    ts           INTEGER,
    dur          INTEGER,
    source       TEXT,
    count        INTEGER,
    reason       TEXT
);

-- What --trigger or SIGUSR1 saved from --keep. Of the stalls of one second, only the longest is here.
CREATE TABLE triggers (
    recording_id INTEGER,
    ts           INTEGER,
    dur          INTEGER,
    pid          INTEGER,
    tid          INTEGER,
    cause        TEXT,    -- as in `stalls`, or request or hang, or SIGUSR1, which has only a `ts`
    threshold    INTEGER, -- the TIME of the flag
    -- Of a wait, whom it was for: its lock's owner, or else the thread that ended it.
    awaited_tid INTEGER, awaited_vthread INTEGER
);

-- One row for each thread, under the last name that it had. One that was renamed more than once
-- has only the start that all its names share, and then "…".
CREATE TABLE threads (
    id           INTEGER PRIMARY KEY,
    recording_id INTEGER,
    pid          INTEGER,
    tid          INTEGER,
    ns_tid       INTEGER,  -- as the process itself sees it, inside a container
    name         TEXT,     -- the whole Java name, or else the kernel's
    pool         TEXT,     -- the name without its counter
    from_ts      INTEGER,
    to_ts        INTEGER,
    internal     INTEGER DEFAULT 0  -- 1 for a thread of a JVM that runs no Java code
);

-- Compiled code, from when it was first seen until it was seen gone (NULL if it never was).
CREATE TABLE jit_code (
    recording_id INTEGER,
    pid          INTEGER,
    address      INTEGER,
    size         INTEGER,
    name         TEXT,
    from_ts      INTEGER,
    to_ts        INTEGER
);
CREATE UNIQUE INDEX jit_code_key ON jit_code (recording_id, pid, address, from_ts);

-- Texts that many event rows share. The views below look them up.
CREATE TABLE labels (
    id   INTEGER PRIMARY KEY,
    text TEXT
);

CREATE TABLE frames (
    id   INTEGER PRIMARY KEY,
    name TEXT,
    kind TEXT,    -- java (compiled), inlined, interpreted, native or kernel
    file TEXT,    -- the Java source file, or the library of a native frame
    line INTEGER, -- NULL where it is not known for certain
    owner TEXT,   -- whose code it is: application, library, jdk, runtime, native, unnamed or NULL
    -- Running compiled code has a line only under -XX:+DebugNonSafepoints. Else the compiler's nearest
    -- debug points, before and after the address, give a range of lines and the inlined methods that
    -- they share. Each of these three marks is 1 or NULL.
    from_line INTEGER, to_line INTEGER, approximate INTEGER,
    holds_monitor INTEGER,  -- it is inside synchronized
    too_large     INTEGER   -- it is interpreted, and has over the 8,000 bytes that HotSpot compiles
);

-- What --app and --library said. Of those that a Java frame starts with, the longest decides.
CREATE TABLE owner_prefixes (
    prefix TEXT,
    owner  TEXT   -- application or library
);

-- What --idle said.
CREATE TABLE idle_globs (
    glob TEXT
);

CREATE TABLE stack_rows (
    id        INTEGER PRIMARY KEY,
    frame_ids TEXT,    -- a JSON array, leaf first
    method    TEXT,    -- the innermost frame of the application's own code, or NULL
    line      INTEGER,
    state     TEXT,    -- whole, cut (too deep) or broken (could not be unwound)
    -- What reports call the stack: `method`, else the innermost Java frame outside the JDK, else
    -- any Java frame, else the innermost native frame with a name.
    place      TEXT,
    place_line INTEGER
);

-- Depth 0 is the leaf.
CREATE VIEW stack_frames AS
SELECT s.id AS stack_id, each.key AS depth, f.name, f.kind, f.file, f.line, f.owner, f.from_line, f.to_line,
       f.approximate, f.holds_monitor, f.too_large
FROM stack_rows AS s
CROSS JOIN json_each(s.frame_ids) AS each
CROSS JOIN frames AS f ON f.id = each.value;

-- `text` has the names, root first, joined by ';'.
CREATE VIEW stacks AS
SELECT id,
       (SELECT group_concat(name, ';')
        FROM (SELECT name FROM stack_frames WHERE stack_id = stack_rows.id ORDER BY depth DESC))
           AS text,
       method, line, state = 'whole' AS complete, state, place, place_line
FROM stack_rows;

-- The kernel's own count of faults in each second, by duration, for all recorded processes.
-- It is true even when events were lost.
CREATE TABLE fault_totals (
    recording_id INTEGER,
    ts           INTEGER,
    dur          INTEGER,
    major        INTEGER,
    min_ns       INTEGER,  -- the faults took from min_ns to max_ns; both 0 if they were not timed
    max_ns       INTEGER,
    count        INTEGER,
    total_ns     INTEGER
);

CREATE TABLE fault_rows (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur          INTEGER,
    major        INTEGER,  -- 1 if it waited for a disk
    huge         INTEGER,  -- 1 if it got a huge page
    address      INTEGER,
    region_id    INTEGER,  -- heap, code, metaspace, stack, anon or file; NULL if unknown
    path_id      INTEGER,
    -- The fault time that this row's stack stands for, and the number of faults in it. A fault
    -- at or over the threshold stands for itself. A faster one stands for the fast faults of its
    -- thread and kind (huge, else major, else minor) since the last such row, or is NULL.
    weight       INTEGER,
    weight_count INTEGER
);

-- Every page fault. Sum `dur` for totals and `weight` for stacks, never both.
CREATE VIEW faults AS
SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread, dur, major, huge, address,
       (SELECT text FROM labels WHERE id = region_id) AS region,
       (SELECT text FROM labels WHERE id = path_id) AS path,
       weight, weight_count
FROM fault_rows;

-- A copy of the few faults that have a weight or a stack, are major or huge, or took 0.1 ms or more.
CREATE TABLE notable_faults (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur INTEGER, major INTEGER, huge INTEGER, address INTEGER, region_id INTEGER, path_id INTEGER,
    weight INTEGER, weight_count INTEGER
);

-- Faults with their cause. A `weight` stands for fast faults of one `series`: a thread and a cause.
-- That is FAULT_SERIES of analyze/db/terms.h.
CREATE VIEW fault_causes AS
SELECT f.rowid AS fault_id, f.*,
       CASE WHEN huge THEN 'thp_fault' WHEN major THEN 'major_fault' ELSE 'minor_fault' END
           AS cause,
       ifnull(thread_id, -(recording_id << 32 | (tid & 0xffffffff))) << 2
           | CASE WHEN huge THEN 2 WHEN major THEN 1 ELSE 0 END AS series,
       f.dur < r.fault_threshold AS fast
FROM fault_rows AS f
CROSS JOIN recordings AS r ON r.id = f.recording_id;

-- A thread moved pages around to make a large free block, usually inside a huge-page fault.
CREATE TABLE compactions (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur    INTEGER,
    result TEXT  -- the kernel's word for it, such as success, complete or contended
);

-- A thread had to free memory before it could have any. One inside a fault has no stack of its
-- own unless it passed the fault threshold.
CREATE TABLE reclaims (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur    INTEGER,
    result INTEGER,  -- pages freed
    scope  TEXT      -- host (the machine was short of memory) or cgroup (its limit was reached)
);

CREATE TABLE sample_rows (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    event_id INTEGER,
    period   INTEGER  -- what one sample stands for; nanoseconds for cpu
);

CREATE VIEW samples AS
SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread,
       (SELECT text FROM labels WHERE id = event_id) AS event, period
FROM sample_rows;

-- The samples, summed. There can be several rows for one recording, event and stack.
CREATE TABLE sample_totals (
    recording_id INTEGER,
    event_id     INTEGER,
    stack_id     INTEGER,
    count        INTEGER,
    period       INTEGER
);

CREATE TABLE counter_rows (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur        INTEGER,
    event_id   INTEGER,
    value      INTEGER,  -- scaled by enabled_ns / running_ns
    enabled_ns INTEGER,  -- the thread's time on a CPU that this row covers
    running_ns INTEGER,  -- the part of it in which the event had a hardware counter
    estimated  INTEGER   -- 1 if a CPU's whole count went to the thread that a tick found there
);

-- What a thread counted in a span of about a second. The two events of a ratio are counted
-- together. An event that the hardware does not count has no rows.
CREATE VIEW counters AS
SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread, dur,
       (SELECT text FROM labels WHERE id = event_id) AS event, value, enabled_ns, running_ns,
       estimated
FROM counter_rows;

CREATE TABLE wait_rows (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur       INTEGER,
    cause_id  INTEGER,
    idle      INTEGER,  -- 1 if the thread had nothing to do
    pinned_id INTEGER,  -- why its virtual thread kept the carrier: monitor, Object.wait,
                        -- class initializer, native frame or unknown. NULL if it was not pinned
    -- 1 for a virtual thread's time between mounts. `tid` is the carrier that it left, but the
    -- time is not that thread's, so `thread_id` is NULL. Once it is ready, the cause is run_queue.
    -- It is cut short where mounts were no longer watched, were lost, or had no id.
    unmounted INTEGER DEFAULT 0,
    -- Who ended it: a thread, which need not be recorded, or else a timer, the network, a disk, or
    -- unknown. All are NULL for a wait for a CPU, and for one that had not ended.
    waker_pid INTEGER, waker_tid INTEGER, waker_vthread INTEGER, waker_kind_id INTEGER,
    awaits_id INTEGER,  -- lock, or task (a future's); NULL for anything else
    lock      INTEGER,  -- a number for its monitor, or for the object that it is parked for
    owner_tid INTEGER, owner_vthread INTEGER,  -- who held that lock as the wait began
    -- The other end of its descriptor: server, client, Unix socket, pipe, standard input, standard
    -- output, standard error or file.
    peer_id   INTEGER,
    port      INTEGER,  -- of that server
    path_id   INTEGER, device_id INTEGER,
    io_throttled INTEGER,  -- 1 if a cgroup's limit was holding back its I/O as it began
    -- For a wait for a CPU, who had that CPU for longest: a recorded thread, or else the name of
    -- another process and, if it differs, its cgroup. All are NULL if no task had it for long. A
    -- `rival_tid` of -1 is the hypervisor, whose theft from a running thread is a wait without a stack.
    rival_tid INTEGER, rival_id INTEGER, rival_cgroup_id INTEGER
);

-- Each time off the CPU of at least the threshold. The blocked part and the wait for a CPU after
-- it are rows of their own. The table `causes` explains each cause.
CREATE VIEW waits AS
SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread, dur,
       (SELECT text FROM labels WHERE id = cause_id) AS cause, idle,
       (SELECT text FROM labels WHERE id = pinned_id) AS pinned, unmounted,
       waker_pid, waker_tid, waker_vthread,
       (SELECT text FROM labels WHERE id = waker_kind_id) AS waker_kind,
       (SELECT text FROM labels WHERE id = awaits_id) AS awaits, lock, owner_tid, owner_vthread,
       (SELECT text FROM labels WHERE id = peer_id) AS peer, port,
       (SELECT text FROM labels WHERE id = path_id) AS path,
       (SELECT text FROM labels WHERE id = device_id) AS device, io_throttled, rival_tid,
       (SELECT text FROM labels WHERE id = rival_id) AS rival,
       (SELECT text FROM labels WHERE id = rival_cgroup_id) AS rival_cgroup
FROM wait_rows;

-- A wait under the threshold that a recorded thread ended, or the start of a thread by one. The
-- columns are as in `waits`, but `idle` is 1 only at a place where a longer wait was idle.
CREATE TABLE wakeups (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, vthread INTEGER,
    dur INTEGER, idle INTEGER, waker_pid INTEGER, waker_tid INTEGER, waker_vthread INTEGER,
    lock INTEGER
);

-- The recorder went through a process's threads and sockets, for what had not ended.
CREATE TABLE looks (
    recording_id INTEGER,
    ts           INTEGER,
    dur          INTEGER,
    pid          INTEGER,
    threshold    INTEGER,  -- it wrote only what was this old, and not idle; 0 at the end, for all
    missed       TEXT      -- why it may have missed some virtual threads, or NULL
);

-- The threads that were blocked at each process's last look. `ts` is when the wait began at the
-- latest, which can be long before the recording.
CREATE TABLE open_waits (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur           INTEGER,
    look_ts       INTEGER,
    name          TEXT,     -- the thread's at that moment
    cause         TEXT,     -- this and the next three are as in `waits`; `tid` is 0 if unmounted
    idle          INTEGER,
    pinned        TEXT,
    unmounted     INTEGER,
    awaits        TEXT,     -- lock, task (a future's) or carrier; NULL for anything else
    lock          INTEGER,  -- a number for its monitor, or for the object that it is parked for
    class         TEXT,     -- of that object
    owner_tid     INTEGER,  -- who holds the lock, or runs the task; -1 for a thread that has ended
    owner_vthread INTEGER,
    deadlock      INTEGER,  -- the same number for the threads of one cycle; else NULL
    stall_id      INTEGER,  -- its row in `stalls`, if it has one
    hang_id       INTEGER   -- the hang that it is stuck in, or NULL
);

-- Threads that were stuck at the last look, with evidence that something waits for them. All that
-- wait for one root, directly or through the owners of locks, are one hang.
CREATE TABLE hangs (
    id INTEGER PRIMARY KEY,  -- in each process, the gravest first
    recording_id INTEGER, ts INTEGER, pid INTEGER,
    dur      INTEGER,
    -- deadlock; process (it was stopped or paused); carriers (all are pinned); holder (of a lock,
    -- which is stuck or runs on); lock (whose holder is idle, gone or unknown); pool (it waits for
    -- its own tasks); or requests (they have no reply, and these threads are stuck)
    kind     TEXT,
    cause    TEXT,     -- of the root, as in `stalls`; on_cpu for a holder that runs
    stack_id INTEGER,  -- of the root
    stall_id INTEGER,
    wait_id  INTEGER,  -- the root's rowid in `open_waits`, or that of a waiter for it
    inferred INTEGER,  -- 1 if no request was seen to be with these threads, and no lock leads there
    began_earlier INTEGER  -- 1 if it was there from the start, and may be older than `ts`
);

-- The waits under the threshold, summed for each thread about once a second.
CREATE TABLE wait_totals (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER,
    dur      INTEGER,  -- of the span that they fell in
    state    TEXT,     -- blocked, throttled or run_queue
    count    INTEGER,
    total_ns INTEGER
);

-- Waits for I/O under the threshold, once a thread's add up to it with no other kind of wait in
-- between. `ts` and the stack are those of the last. `wait_totals` has them too.
CREATE TABLE brief_io (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    cause    TEXT,  -- file_io or net_wait
    count    INTEGER,
    total_ns INTEGER,
    max_ns   INTEGER
);

-- A thread that tries to unmount and turns out to be pinned stays mounted. The recording then has
-- several rows with the same carrier and `ts`, and import keeps the longest.
CREATE TABLE mount_rows (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur      INTEGER,
    exact    INTEGER,  -- 0 if an edge was not seen; the thread was mounted for at least this span
    cause_id INTEGER,  -- what it unmounted for: a cause of waits, or yield. NULL if not known
    idle     INTEGER,
    awaits_id INTEGER, lock INTEGER, owner_tid INTEGER, owner_vthread INTEGER  -- as in `wait_rows`
);

-- A virtual thread on its carrier, `tid`. The stack is where it unmounted.
CREATE VIEW mounts AS
SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread, dur, exact,
       (SELECT text FROM labels WHERE id = cause_id) AS cause, idle
FROM mount_rows;

-- How many faults, samples, mounts and waits of a carrier have a `vthread`. Only the sum of the
-- rows of a recording has a meaning.
CREATE TABLE vthread_totals (
    recording_id INTEGER,
    count        INTEGER,
    unknown      INTEGER  -- those of them in which it is -1
);

-- When the mounts of a process were watched: its rows of `sources`, joined where they touch.
CREATE TABLE mount_windows (
    recording_id INTEGER,
    pid          INTEGER,
    from_ts      INTEGER,
    to_ts        INTEGER
);
CREATE INDEX mount_windows_key ON mount_windows (recording_id, pid, from_ts);

-- The JVM stopped every Java thread. `tid` is its VM thread, and the stack is that of the thread
-- that asked, where one did.
CREATE TABLE safepoints (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur       INTEGER,
    sync_dur  INTEGER,  -- the part of `dur` until the last thread had stopped
    operation TEXT,
    last_tid  INTEGER   -- that thread, if it was running Java code
);

-- Threads that had a part in a safepoint or a collection, with their stacks at that moment.
CREATE TABLE safepoint_threads (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    role      TEXT,  -- asked (for `operation`), System.gc(), or late (it arrived after 1 ms or more)
    operation TEXT
);

-- What the time of a CPU sample with that stack went to, unless that is plain on_cpu.
CREATE TABLE sample_causes (
    stack_id INTEGER PRIMARY KEY,
    cause    TEXT,    -- class_load, interpreted or on_cpu
    in_fault INTEGER  -- 1 in the kernel's path of a page fault
);

-- A collection, concurrent or not. ZGC's cycles hold those of its generations.
CREATE TABLE collections (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur    INTEGER,
    name   TEXT,  -- HotSpot's own, such as G1New, G1FullGC, ParallelScavenge or ZMajor
    reason TEXT,
    failed INTEGER  -- 1 if there was no room for the objects that it had to move; else NULL
);

-- The JVM's own counters, each second and soon after each collection. Sizes are bytes, and NULL under
-- -XX:-UsePerfData.
CREATE TABLE jvm_readings (
    recording_id INTEGER, ts INTEGER, pid INTEGER,
    collections    INTEGER,  -- since it started
    heap_committed INTEGER,
    heap_kept      INTEGER,  -- all but eden: what the last collection left, and arrays that have since
                             -- skipped eden; NULL before the first
    metaspace_used INTEGER,
    compiler       TEXT      -- on, off (by a flag) or full (stopped, as the code cache is)
);

-- What a thread allocated in about a second, or longer where there are many, by its own count. That of
-- threads which have ended is a row with no thread from JDK 21, and is missing before.
CREATE TABLE alloc_totals (
    recording_id INTEGER, ts INTEGER, dur INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, bytes INTEGER
);

-- A thread found a monitor taken, and gave up spinning. The recording has a row with the stack as
-- the wait begins, and one with a longer `dur` at each wake-up; import joins those of one `ts`.
CREATE TABLE locks (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur       INTEGER,
    class     TEXT,
    owner_tid INTEGER  -- NULL for a virtual thread, or where the JVM had not yet named the owner
);

CREATE TABLE trace_rows (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur       INTEGER,  -- NULL where only the entry is seen
    source_id INTEGER,
    name_id   INTEGER,
    text_id   INTEGER,
    result    INTEGER,  -- a number where it is one, and else text; NULL if it is not known
    count     INTEGER,  -- 1, or under `count` the hits since the row before
    shape_id  INTEGER   -- of a statement
);

--   source  name                   text               result
--   trace   the probe, as in SPEC  what `show` kept   a system call's own, so -2 for ENOENT
--   files   open, read, write, ..  the path           likewise
--   dns     lookup or reverse      the name           0, or the resolver's error: EAI_NONAME
--   sql     mysql or postgresql    the statement      0, or the server's error code
-- `shape` is the text, but the same for statements that differ only in lists of placeholders:
-- white space is one space, `$1` is `?`, `IN (?, ?)` is `IN (...)`, and further rows are `, ...`.
CREATE VIEW traces AS
SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread, dur,
       (SELECT text FROM labels WHERE id = source_id) AS source,
       (SELECT text FROM labels WHERE id = name_id) AS name,
       (SELECT text FROM labels WHERE id = text_id) AS text, result, count,
       (SELECT text FROM labels WHERE id = ifnull(shape_id, text_id)) AS shape
FROM trace_rows;

-- The kernel's own count of all queries in each second, by duration, for all recorded processes.
CREATE TABLE trace_totals (
    recording_id INTEGER,
    ts           INTEGER,
    dur          INTEGER,
    source       TEXT,     -- as in `traces`
    name         TEXT,
    min_ns       INTEGER,
    max_ns       INTEGER,
    count        INTEGER,
    total_ns     INTEGER
);

CREATE TABLE alloc_rows (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    class_id INTEGER,
    bytes    INTEGER,  -- all that this sample stands for
    size     INTEGER   -- of the sampled object itself
);

-- Sampled allocations. Sum `bytes`.
CREATE VIEW allocs AS
SELECT recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread,
       (SELECT text FROM labels WHERE id = class_id) AS class, bytes, size
FROM alloc_rows;

CREATE TABLE classes (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    class  TEXT,
    loaded INTEGER  -- 1 for a load, 0 for an unload
);

-- The causes that this version knows: schema/cause_list.h. The traits are those of schema/causes.h.
CREATE TABLE causes (
    cause   TEXT PRIMARY KEY,
    title   TEXT,
    meaning TEXT,
    source  TEXT,     -- what records it, or NULL
    rank    INTEGER,  -- where two stalls of a thread overlap, the lower rank takes the time
    is_fault INTEGER, is_of_memory INTEGER, is_call INTEGER, waits_for_thread INTEGER,
    stops_process INTEGER, lacks_cpu INTEGER, is_shortage INTEGER, outlasts_pause INTEGER,
    has_no_method INTEGER, is_derived INTEGER, holds_waits INTEGER, only_waits INTEGER,
    hurts_in_jvm INTEGER, is_of_requests INTEGER, is_running INTEGER, is_of_tcp INTEGER, is_untimed INTEGER
);

-- Everything that stopped a thread, counted once. Spans nest, and `self_dur` is what is left of
-- `dur` after the spans inside it. Fast faults enter as one row for each stack that was taken,
-- at the `ts` of the last of them; those that no stack stands for, as rows without one.
-- A safepoint, or a stop of the process, is one row without a thread, and its time is left out of
-- the waits that it overlaps. The JVM's own threads keep their faults and throttling inside it.
-- A stall without a stack takes its parent's. A wait in or behind a deadlock has that cause.
-- A call is a row of `traces` that took at least its source's threshold. Pinned time inside one
-- stays `pinned`, and its `detail` ends in the call: network wait in synchronized: query SELECT ?
CREATE TABLE stalls (
    id INTEGER PRIMARY KEY,
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    parent_id INTEGER,
    cause     TEXT,
    dur       INTEGER,
    self_dur  INTEGER,
    count     INTEGER,
    detail    TEXT,     -- a fault's path or region, a reclaim's scope, a compaction's result,
                        -- why a thread was pinned, what held the carriers, a safepoint's operation
                        -- and its collection's reason, a monitor's class and owner, the
                        -- `shape` of a query, lookup or file operation, or a wait's other end
    longest   INTEGER,  -- the longest single stall in the row: `dur`, unless it sums fast faults
    unmounted INTEGER DEFAULT 0,  -- as in `waits`
    topic_by  INTEGER   -- what its finding goes by besides the cause: 0 its method, 1 its `detail`, 2 nothing
);

-- The parts of a `detail` that has several, which is that of a pause, a pinned wait or a monitor,
-- and the other end of a wait on a socket, pipe or file.
CREATE TABLE stall_details (
    stall_id   INTEGER PRIMARY KEY,
    operation  TEXT,  -- of a safepoint
    reason     TEXT,  -- of its collection
    wait_cause TEXT,  -- what a pinned thread waited for
    pinned_by  TEXT,  -- as `waits.pinned`
    call       TEXT,  -- the cause of the traced call that it was in: sql, dns or file_io
    subject    TEXT,  -- the `shape` of that call, or a monitor's class
    owner      TEXT,  -- the thread that held the monitor
    peer TEXT, port INTEGER, path TEXT, device TEXT, io_throttled INTEGER  -- as in `waits`
);

-- Why a safepoint was slow, where one thread accounts for it: at most one row for each phase.
-- A phase needs 1 ms. The thread must account for over half of `reach`, or a third of `collect`.
CREATE TABLE safepoint_delays (
    stall_id  INTEGER,
    phase     TEXT,     -- reach (until the last thread had stopped) or collect (the rest)
    cause     TEXT,     -- a cause of faults, throttled, run_queue, file_io; or if it was running, loop or jvm (inside it)
    tid       INTEGER,  -- the thread that was waited for; of a collection, its worst hit worker. NULL if inferred from other pauses
    thread_id INTEGER,
    stack_id  INTEGER,
    dur       INTEGER   -- that thread's time in this cause, within the phase
);

-- More on each `starved` stall, a span in which every carrier was pinned or hogged. Such a stall is
-- of the process, and has no thread. Its `self_dur` leaves out the time in which any carrier was
-- pinned, which the `pinned` stalls count.
CREATE TABLE starvations (
    stall_id INTEGER PRIMARY KEY,
    carriers INTEGER,       -- the fact jvm.carriers
    pinned   INTEGER,       -- how many virtual threads held a carrier in each way
    hogged   INTEGER,
    others_waited INTEGER,  -- 1 if another virtual thread ran right after, 0 if none, NULL unknown
    harmless INTEGER        -- 1 if none was pinned and none waited: no `self_dur`, and no finding
);

-- The virtual threads that held the carriers; of each starvation, at most 16.
CREATE TABLE starvation_holders (
    stall_id  INTEGER,
    tid       INTEGER,  -- the carrier
    thread_id INTEGER,
    vthread   INTEGER,
    how       TEXT,     -- pinned, or hogged: mounted for 10 ms or more
    dur       INTEGER,  -- within the starvation
    stack_id  INTEGER   -- where it waited, or its commonest CPU sample
);
CREATE INDEX starvation_holders_key ON starvation_holders (stall_id);

-- A request as the server's socket saw it: from the arrival of its first packet to the last write
-- of its reply. `tid` and `vthread` read it. The recording has another row with the same
-- `connection` and `ts` when a reply went on after a pause, and import keeps the longest.
CREATE TABLE server_spans (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur              INTEGER,
    read_after       INTEGER,  -- from `ts` to the first read
    reply_after      INTEGER,  -- from `ts` to the first write; NULL if there was none
    writer_tid       INTEGER,  -- who made the last write
    writer_thread_id INTEGER,
    writer_vthread   INTEGER,
    port             INTEGER,  -- 0 for a Unix socket
    connection       INTEGER,  -- a number that is unique in the recording
    request_bytes    INTEGER,  -- on the wire, so with the framing of TLS
    reply_bytes      INTEGER,
    handshake_dur    INTEGER,  -- of TLS, before a connection's first request; no part of `dur`
    arrival_seen     INTEGER,  -- 0 if the packet was not seen, and `ts` is the time of the read
    -- 1 if the reader wrote the reply, and in between neither served another connection nor
    -- unmounted. Only then are its waits under the threshold in that time known, outside faults.
    undivided        INTEGER,
    brief_blocked    INTEGER,
    brief_runnable   INTEGER,
    -- http (version 1), http2, grpc, tls or other; NULL if its bytes were not seen. Or work, for a
    -- thread's time from one idle wait to the next, which has no port, connection or bytes.
    protocol         TEXT,
    -- NULL, or if it had no reply at the last look: read, unread (`read_after` is then `dur`) or
    -- read unseen (as before the recording). The last two have no thread.
    open             TEXT,
    -- If it was not this read that set off the first write: the thread that a timer or the network
    -- woke, or that read another connection, and the time from `ts` until then.
    prompt_tid       INTEGER,
    prompt_after     INTEGER,
    left_out         TEXT,     -- NULL, or why it is no request: push, no reply due or in flight
    exchange         INTEGER,  -- as in `client_spans`
    client_span_id   INTEGER,  -- the rowid of its other end, in a recorded process that serves requests
    route            INTEGER,  -- its number in `route_numbers`, if its path could be read
    inferred         INTEGER,  -- 1 if its connection's requests overlap, and no standard tells them apart
    streaming        INTEGER,  -- 1 for a call with many messages, or a reply that never ended
    held_dur         INTEGER,  -- for how long TCP held its reply back; or NULL
    held_after       INTEGER,  -- from its last write to the end of that
    raw_id           INTEGER PRIMARY KEY  -- its rowid, which is also that in `raw_server_spans`
);

-- The target as a client: from its first write on a connection that it opened, to the first read of
-- the reply. `tid` and `vthread` wrote.
CREATE TABLE client_spans (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur      INTEGER,
    reader_tid INTEGER, reader_thread_id INTEGER, reader_vthread INTEGER,
    port     INTEGER,  -- the server's
    exchange INTEGER   -- a hash of TCP's sequence number, which the server's span has too
);

-- Connections on which requests overlap, from when that showed.
CREATE TABLE overlaps (
    recording_id INTEGER,
    ts           INTEGER,
    pid          INTEGER,
    port         INTEGER,
    connection   INTEGER,
    reason       TEXT,     -- HTTP/2, pipelining, a protocol upgrade, or overlapping requests
    next_connection INTEGER  -- the number that it has from then on; NULL if it was not followed
);

-- Where overlapping requests have no frames to tell them apart, as under TLS: each packet, from its
-- arrival to its first read, and each write. Spans are inferred from these.
CREATE TABLE transfers (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, vthread INTEGER,
    dur INTEGER, port INTEGER, connection INTEGER, bytes INTEGER, written INTEGER, tls INTEGER
);

-- Time in which TCP held back what the target had written: nagle, slow_reader or retransmit. `ts` can
-- be too early. A row of `needless` takes back the retransmission before it, which the other end had
-- no need of. One of listen_overflow has the `count` of packets that were dropped in its time.
CREATE TABLE tcp_delays (
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur INTEGER, cause TEXT, port INTEGER,
    connection INTEGER,  -- NULL for one that the target opened; `tid` is then who wrote
    count INTEGER, backlog INTEGER
);

-- The recorder's numbers for paths. A later row replaces an earlier one with its number.
CREATE TABLE route_numbers (
    recording_id INTEGER,
    number       INTEGER,
    same_as      INTEGER,  -- the one number that all paths of its route have here
    opaque       INTEGER,  -- 1 if it stands for an HTTP/2 field from before the recording
    template     TEXT      -- only with source `routes`
);

-- With source `routes`, the header `traceparent` of the span with that `ts` and `connection`.
CREATE TABLE request_traces (
    recording_id INTEGER, ts INTEGER, connection INTEGER,
    trace_high INTEGER, trace_low INTEGER, parent INTEGER
);

-- The kinds of request, each with its own idea of what is normal.
CREATE TABLE routes (
    id       INTEGER PRIMARY KEY,
    -- What reports call it: a template or a log's label, else "route 3", a port or a pool, each
    -- with its handler.
    name     TEXT,
    handler  TEXT,     -- the method that its requests have and others lack; or NULL
    -- What tells it: template, label, number, opaque (a number on one connection), pool, port or handler.
    basis    TEXT,
    judged_as INTEGER  -- the route whose requests show what is normal for it: itself, its port's, or NULL for all
);

-- Each load-test log, and how its times were put on the recording's clock. Each `_by` says where a
-- setting came from: format (the file says), data (found by matching), flag, or assumed.
CREATE TABLE logs (
    id           INTEGER PRIMARY KEY,
    path         TEXT,
    format       TEXT,     -- such as JMeter CSV or k6 JSON
    count        INTEGER,  -- its requests
    matched      INTEGER,  -- those that were matched to a server span
    ambiguous    INTEGER,  -- of those, see request_rows
    outside      INTEGER,  -- those from before or after the recording, which are left out
    resolution   INTEGER,  -- of its timestamps
    clock_offset INTEGER,  -- added to its times, after the zone
    clock_error  INTEGER,  -- how far off that may be, either way; NULL if it is not known
    clock_drift  REAL,     -- parts per million that the offset grows by; it is that of the middle
    offset_by    TEXT,
    zone         INTEGER,  -- seconds east of UTC that its times were read in
    zone_by      TEXT,
    stamp        TEXT,     -- start or end: what its timestamps mark
    stamp_by     TEXT,
    note         TEXT      -- what its reader should know, in sentences; or NULL
);

CREATE TABLE request_rows (
    id INTEGER PRIMARY KEY,  -- in the order of `ts`
    recording_id INTEGER, ts INTEGER, pid INTEGER, tid INTEGER, thread_id INTEGER, cpu INTEGER,
    stack_id INTEGER, vthread INTEGER,
    dur        INTEGER,  -- the server's where known, with its span's `held_after`; else the client's
    client_dur INTEGER,
    port       INTEGER,
    label_id   INTEGER,
    ok         INTEGER,  -- the log's word; without one, 0 if it was closed with no reply, else NULL
    slow       INTEGER,  -- by the default rule for its route, on the longer of those two; or if unanswered
    span_id    INTEGER,  -- its rowid in server_spans, or NULL
    log_id     INTEGER,  -- or NULL
    ambiguous  INTEGER,  -- of a match: 1 if a row with another label fitted about as well
    answered   INTEGER DEFAULT 1,  -- 0 if it was still open at the end; `dur` is then its age
    is_call    INTEGER DEFAULT 0,  -- 1 if another recorded service made it, so it is no user's and never `slow`
    route_id   INTEGER,
    tcp_dur    INTEGER,  -- its time in TCP's own delays, which is no part of what is normal; or NULL
    streaming  INTEGER DEFAULT 0,  -- as in `server_spans`. It is never `slow`, and in no percentile
    status     INTEGER,  -- HTTP's, from an access log
    parent_id  INTEGER   -- the request of that service, where that is known
);

-- One row for each request, whether the server saw it, a log, or both. A row from a log alone has
-- no recording, process or thread. `outside_dur` is what the client saw and the server did not.
CREATE VIEW requests AS
SELECT id, recording_id, ts, pid, tid, thread_id, cpu, stack_id, vthread,
       CASE WHEN log_id IS NULL THEN 'server' WHEN span_id IS NULL THEN 'log' ELSE 'both' END
           AS source,
       dur, client_dur, iif(span_id IS NULL, NULL, max(client_dur - dur, 0)) AS outside_dur, port,
       (SELECT text FROM labels WHERE id = label_id) AS label, ok, slow, span_id, log_id,
       ambiguous, answered, is_call, parent_id, (SELECT name FROM routes WHERE id = route_id) AS route,
       (SELECT protocol FROM server_spans WHERE raw_id = span_id) AS protocol,
       ifnull((SELECT inferred FROM server_spans WHERE raw_id = span_id), 0) AS inferred, streaming, status,
       (SELECT trace_id FROM span_traces WHERE id = span_id) AS trace_id,
       (SELECT parent FROM span_traces WHERE id = span_id) AS trace_parent
FROM request_rows;

-- The ids of `request_traces` in hexadecimal, by the rowid of their span.
CREATE TABLE span_traces (id INTEGER PRIMARY KEY, trace_id TEXT, parent TEXT);

-- The rows of `request_causes` and `request_roots`. One that both have is here once.
CREATE TABLE request_part_rows (
    request_id INTEGER,
    cause      TEXT,
    stall_id   INTEGER,  -- of the stalls in the row, the one with the most time; or NULL
    stack_id   INTEGER,
    client_span_id INTEGER,  -- the rowid of a call that no thread waited for, or NULL
    -- On whose time that stall was. Of pool_queue, the thread that then took the task.
    recording_id INTEGER, pid INTEGER, thread_id INTEGER, vthread INTEGER,
    inferred   INTEGER,  -- 1 if only overlap in time ties it to the request
    behind     INTEGER,  -- 1 if it happened to other work, which the request was waiting behind
    via_id     INTEGER,  -- the innermost of the `request_waits` that lead to it, or NULL
    dur        INTEGER,
    count      INTEGER,  -- of stalls, or of CPU samples; 0 for time that has neither
    weight     INTEGER,  -- what its CPU samples stand for, which can be more than `dur`; else `dur`
    from_ts    INTEGER,  -- the row's time lies between these, though not all of that is its own
    to_ts      INTEGER,
    is_own     INTEGER,
    is_root    INTEGER
);
CREATE INDEX request_part_rows_key ON request_part_rows (request_id);

-- These two lack the requests that are wholly unexplained, and are much quicker to join.
CREATE VIEW request_cause_rows AS
SELECT request_id, cause, dur, stall_id, stack_id, inferred, behind, count, weight, from_ts, to_ts
FROM request_part_rows
WHERE is_own;

CREATE VIEW request_root_rows AS
SELECT request_id, cause, dur, stall_id, stack_id, inferred, behind, count, weight, from_ts, to_ts,
       recording_id, pid, thread_id, vthread, via_id, client_span_id
FROM request_part_rows
WHERE is_root;

-- What each request's own threads spent its time on. A request's rows add up to its `dur`. Stalls with
-- the same cause, method, callers and detail share a row, with the stack of the longest, but each safepoint
-- has its own.
CREATE VIEW request_causes AS
SELECT * FROM request_cause_rows
UNION ALL
SELECT id, 'unexplained', dur, NULL, NULL, 0, 0, 0, dur, ts, ts + dur
FROM request_rows
WHERE NOT EXISTS (SELECT 1 FROM request_cause_rows WHERE request_id = request_rows.id);

-- Likewise, but with each wait for another thread or process followed to what that was doing.
CREATE VIEW request_roots AS
SELECT * FROM request_root_rows
UNION ALL
SELECT id, 'unexplained', dur, NULL, NULL, 0, 0, 0, dur, ts, ts + dur, recording_id, pid, thread_id,
       vthread, NULL, NULL
FROM request_rows
WHERE NOT EXISTS (SELECT 1 FROM request_root_rows WHERE request_id = request_rows.id);

-- A wait between a request and a root. Its cause, stall and stack are the waiter's, and its process and
-- thread are whom it waited for. One that was for several threads in turn has a row for each.
CREATE TABLE request_waits (
    id INTEGER PRIMARY KEY,
    request_id INTEGER, cause TEXT, stall_id INTEGER, stack_id INTEGER, client_span_id INTEGER,
    recording_id INTEGER, pid INTEGER, thread_id INTEGER, vthread INTEGER,
    inferred INTEGER, behind INTEGER, via_id INTEGER,
    ts INTEGER, dur INTEGER, link TEXT
);

CREATE TABLE request_step_rows (
    request_id INTEGER, cause TEXT, stall_id INTEGER, stack_id INTEGER, client_span_id INTEGER,
    recording_id INTEGER, pid INTEGER, thread_id INTEGER, vthread INTEGER,
    inferred INTEGER, behind INTEGER, via_id INTEGER,
    seq INTEGER, depth INTEGER, ts INTEGER, dur INTEGER, link TEXT
);
CREATE INDEX request_step_rows_key ON request_step_rows (request_id);

-- The roots of each request that is slow or took twice the median, in the order of time and without
-- gaps. `depth` is 0 on the threads that carry the request, and one more inside each wait. `link` is the
-- evidence: own, handoff, waker, owner, connection or overlap. Time that only samples or sums account
-- for is placed between the stalls. Another host's steps have their times on the caller's clock.
CREATE VIEW request_path AS
SELECT request_id, seq, depth, ts, dur, pid,
       ifnull((SELECT tid FROM threads WHERE id = p.thread_id),
              (SELECT tid FROM stalls WHERE id = stall_id)) AS tid,
       vthread, cause, stall_id, stack_id, link, inferred, behind, via_id, recording_id, thread_id
FROM request_step_rows AS p;
