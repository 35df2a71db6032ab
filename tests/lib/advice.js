// A case for each rule of advice: a made-up recording in which it fires, and settings that silence it.
import { view } from './run.js';
import { java, MS, native, PID, Recording, SECOND } from './synthetic.js';
import { logOf } from './traffic.js';

export const MB = 2 ** 20;
export const GB = 2 ** 30;
const STUCK = PID + 100; // the tid of the first stuck thread
export const NETTY = ['io.netty.channel.nio.NioEventLoop.run', 'java.lang.Thread.run'];

/** An untuned JVM. A name without a dot is a flag. */
const USUAL = {
  'jvm.version': '21.0.4+7', 'jvm.collector': 'G1', 'jvm.carriers': 1,
  AlwaysPreTouch: false, MinHeapSize: 8 * MB, InitialHeapSize: 256 * MB, MaxHeapSize: 2 * GB, ReservedCodeCacheSize: 240 * MB,
  UseLargePages: false, UseTransparentHugePages: false, UseNUMA: false, UseCompressedOops: true,
  ObjectAlignmentInBytes: 8, DisableExplicitGC: false, ExplicitGCInvokesConcurrent: false,
  ParallelGCThreads: 8, ConcGCThreads: 2, UseCountedLoopSafepoints: true, PerfDisableSharedMem: false, MetaspaceSize: 21 * MB,
  'host.cpus': 8, 'host.numa_nodes': 1, 'host.memory_bytes': 128 * GB, 'host.swap_bytes': 0,
  'host.huge_page_bytes': 2 * MB, 'host.free_huge_pages': 0, 'vm.nr_hugepages': 0,
  'thp.enabled': 'madvise', 'thp.defrag': 'madvise', 'thp.shmem_enabled': 'never',
  'vm.swappiness': 60, 'vm.watermark_scale_factor': 10,
  'cgroup.version': 2, 'cgroup.memory_limit_bytes': 'max', 'cgroup.cpu_quota': 'max',
  'host.beside_heap_bytes': 4 * GB, 'cgroup.beside_heap_bytes': 256 * MB, 'jvm.heap_live_bytes': 300 * MB,
  'process.locked_bytes': 0, 'process.memlock_limit_bytes': 8 * MB,
};
export const UNKNOWN = Object.fromEntries(Object.keys(USUAL).map((name) => [name, null]));

/** Each event follows the last. Times are milliseconds. */
export class Jvm extends Recording {
  #now = 0;
  options = [];

  constructor(settings = {}) {
    super({ sources: ['faults', 'cpu', 'waits', 'pmu'] });
    [this.worker, this.vm] = ['worker-1', 'VM Thread'].map((name) => this.thread(name));
    for (const [name, value] of Object.entries({ ...USUAL, ...settings }))
      if (value !== null) this.fact(name.includes('.') ? name : `jvm.flag.${name}`, value, /^(host|thp|vm|kernel)\./.test(name) ? null : PID);
  }

  next(ms, { through = [], under = [], ...columns } = {}) {
    const ts = this.#now;
    this.#now += ms * MS + MS;
    return { ...this.worker, ts, dur: ms * MS, stack: [...through, 'app.A.work:7', ...under], ...columns };
  }

  add(type, ms, columns) {
    return this.row(type, this.next(ms, columns));
  }

  touch(columns, ms = 20) {
    return this.fault({}, this.next(ms, columns));
  }

  wait(cause, columns) {
    return this.add('wait', 200, { cause, ...columns });
  }

  /** `late` fills the time that the worker takes to stop. */
  pause(operation, { role = 'asked', reason, late, through } = {}) {
    const { ts, dur, stack } = this.next(50, { through });
    this.row('safepoint_thread', { ...this.worker, ts, role, operation, stack });
    if (reason) this.row('collection', { ...this.vm, ts: ts + 2000, dur: dur - 3000, name: 'Full', reason });
    const sync = late && { sync_dur: dur - MS, last_tid: this.worker.tid };
    this.row('safepoint', { ...this.vm, ts: ts + 1000, dur, operation, ...sync });
    late?.(this, { ...this.worker, ts: ts + MS, dur: dur - 3 * MS, stack });
    return this;
  }

  /** The JVM's counters, with that many megabytes kept by each collection in turn. */
  read(kept, columns) {
    kept.forEach((size, i) => this.row('jvm_reading', { ts: i * MS, pid: PID, collections: i + 1, heap_kept: size * MB, compiler: 'on', ...columns }));
    return this;
  }

  /** A second at an IPC of 1, unless `counts` has instructions. */
  count(counts) {
    const span = { ...this.worker, ts: 0, dur: SECOND, enabled_ns: SECOND, running_ns: SECOND, estimated: 0 };
    for (const [event, value] of Object.entries({ cycles: 3e9, instructions: 3e9, ...counts })) this.row('counter', { ...span, event, value });
    return this;
  }

  /** Requests of 1 ms, and ten of 60 ms that `slow` fills. */
  serve(slow) {
    for (let i = 0; i < 300; i++) {
      const { ts, dur, stack } = this.next(i % 30 ? 1 : 60);
      this.span(this.worker, { ts, dur, read_after: 0, undivided: 1, ...(i % 30 ? {} : slow(this, { ts, stack })) });
    }
    return this;
  }

  /** The recording ends with a thread stuck for 2 s in each of these waits. */
  hang(...waits) {
    const look_ts = 2 * SECOND;
    waits.forEach(({ hasRequest, ...columns }, i) => {
      const thread = this.thread(`stuck-${i}`, { tid: STUCK + i });
      const stuck = { ...thread, ts: 1, dur: look_ts - 1, stack: ['app.A.work:7'], cause: columns.cause };
      this.row('wait', stuck).row('open_wait', { ...stuck, look_ts, ...columns });
      if (hasRequest) this.span(thread, { ts: 1, dur: stuck.dur, open: 'read', protocol: 'http', reply_after: null });
    });
    return this.row('look', { ts: look_ts, dur: MS, pid: PID, threshold: 0 });
  }

  summary() {
    return JSON.parse(view('summary', this.write(), ...this.options, '--format', 'json'));
  }
}

export const heap = (jvm) => jvm.touch();
export const tlb = (jvm) => jvm.count({ 'dTLB-load-misses': 2e7 });
export const compact = (ms) => (jvm) => jvm.add('compaction', ms, { result: 'success' });
const torn = (ms) => (jvm) => compact(ms)(tlb(jvm));
const cache = (jvm) => jvm.count({ 'LLC-load-misses': 1.2e7 });
const region = (name) => (jvm) => jvm.touch({ region: name });
const disk = (jvm) => jvm.touch({ major: 1, path: '/data/index', address: 8192 });
const swapIn = (jvm) => jvm.touch({ major: 1 });
const reclaim = (scope) => (jvm) => jvm.add('reclaim', 20, { scope, result: 32 });
const call = (source, text) => (jvm) => jvm.add('trace', 200, { source, name: 'any', text, count: 1 });
const wait = (cause, ...through) => (jvm) => jvm.wait(cause, { through });
const pin = (pinned) => (jvm) => jvm.wait('sleep', { pinned, vthread: 7 });
const systemGc = (jvm, through) => jvm.pause('G1CollectFull', { role: 'System.gc()', reason: 'System.gc()', through });
const young = (jvm) => jvm.pause('G1CollectForAllocation');
export const keeping = (...kept) => (jvm) => jvm.pause('G1CollectFull', { reason: 'Allocation Failure' }).read(kept);
const collects = (reason) => (jvm) => jvm.pause('G1CollectFull', { reason });
const lateIn = (late, through) => (jvm) => jvm.pause('ThreadDump', { late, through });
const runs = (jvm, { ts, stack }) => [1, 11, 21, 31].forEach((ms) => jvm.sample(jvm.worker, { ts: ts + ms * MS, stack }));
const loops = lateIn(runs);
const IN_JVM = native('Copy::fill_to_memory_atomic', 'libjvm.so');
const TOO_LARGE = 4;
export const runsIn = (frame, compiler = 'on') => (jvm) =>
  jvm.read([100], { compiler }).serve((_, { ts, stack }) => computes(jvm, { ts, stack: [frame, ...stack] }));
export const interprets = (compiler, notes) => runsIn({ ...java('app.A.rank', 3, 'interpreted'), notes }, compiler);
const syncsForAll = (jvm) => {
  const syncer = jvm.thread('syncer');
  return jvm.serve((_, { ts }) => {
    const link = { awaits: 'task', waker_kind: 'thread', waker_pid: PID, waker_tid: syncer.tid };
    jvm.row('wait', { ...jvm.worker, ts: ts + MS, dur: 58 * MS, cause: 'park', stack: ['app.A.take:3'], ...link });
    jvm.row('wait', { ...syncer, ts, dur: 58.9 * MS, cause: 'file_io', stack: ['sun.nio.ch.FileChannelImpl.force', 'app.A.work:7'] });
  });
};
const mounted = (pinned) => (jvm) => {
  jvm.row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0 });
  const span = jvm.next(200, { vthread: 7 });
  if (pinned) jvm.row('wait', { ...span, cause: 'sleep', pinned });
  return jvm.row('mount', { ...span, exact: 1 }).row('mount', { ...span, ts: span.dur + 1000, dur: MS, vthread: 8, exact: 1 });
};
const computes = (jvm, { ts, stack }) => [5, 15, 25, 35, 45, 55].forEach((ms) => jvm.sample(jvm.worker, { ts: ts + ms * MS, stack }));
const queues = (jvm, { ts, stack }) => {
  jvm.row('wait', { ...jvm.worker, ts: ts + 31 * MS, dur: 28 * MS, cause: 'sleep', stack });
  return { read_after: 30 * MS };
};

const waitsFor = (cause, columns) => (jvm) => jvm.wait(cause, columns);
const losesCpuTo = (name) => (jvm) => jvm.wait('run_queue', { rival_tid: jvm.thread(name).tid });
/** Each slow request waits at `frame` for a holder that sleeps. */
const behindHolder = (frame) => (jvm) => {
  const holder = jvm.thread('holder');
  return jvm.serve((_, { ts }) => {
    const link = { awaits: 'lock', lock: 1, waker_kind: 'thread', waker_pid: PID, waker_tid: holder.tid };
    jvm.row('wait', { ...jvm.worker, ts: ts + MS, dur: 58 * MS, cause: 'park', stack: [frame, 'app.A.take:3'], ...link });
    jvm.row('wait', { ...holder, ts, dur: 58.9 * MS, cause: 'sleep', stack: ['app.A.work:7'] });
  });
};
/** The one thread of the pool is busy until each slow request is read; with `stalls`, in one long sleep. */
const inQueue = (stalls) => (jvm) => {
  jvm.add('wait', 1, { cause: 'park', idle: 1, waker_kind: 'thread', waker_pid: PID, waker_tid: jvm.thread('acceptor').tid });
  return jvm.serve((_, { ts, stack }) => {
    if (stalls) jvm.row('wait', { ...jvm.worker, ts, dur: 58 * MS, cause: 'sleep', stack });
    return { read_after: 59 * MS };
  });
};

const hang = (...waits) => (jvm) => jvm.hang(...waits);
const atLock = (owner_tid, more) => ({ cause: 'park', awaits: 'lock', lock: 1, owner_tid, ...more });
const atTask = { cause: 'park', awaits: 'task', class: 'java.util.concurrent.FutureTask' };
const lateAtClient = (jvm) => {
  const requests = Array.from({ length: 30 }, (_, i) => ({ sent: i * 100 * MS, received: (i * 100 + 43) * MS, label: 'a' }));
  for (const { sent } of requests) jvm.span(jvm.worker, { ts: sent + MS, dur: MS });
  return Object.assign(jvm, { options: ['--requests', logOf(requests), '--log-offset', '0s'] });
};

const XMS = { MinHeapSize: 2 * GB, InitialHeapSize: 2 * GB };
const PREPARED = { AlwaysPreTouch: true, ...XMS };
/** -XX:MaxRAMPercentage=75 in a container. */
const SMALL = { 'cgroup.memory_limit_bytes': 512 * MB, 'cgroup.beside_heap_bytes': 160 * MB, MaxHeapSize: 384 * MB, InitialHeapSize: 8 * MB, 'jvm.heap_live_bytes': 20 * MB };
const LARGE = { 'host.memory_bytes': 64 * GB, MaxHeapSize: 56 * GB, 'jvm.heap_live_bytes': 10 * GB };
const THP = { UseTransparentHugePages: true, UseLargePages: true };
const SWAP = { 'host.swap_bytes': 4 * GB };
const QUOTA = { 'cgroup.cpu_quota': 1.5, 'cgroup.cpu_period_us': 100_000, 'cgroup.cpu_burst_us': 0 };
const limit = (gb) => ({ 'cgroup.memory_limit_bytes': gb * GB });
const jdk = (release) => ({ 'jvm.version': release === 8 ? '1.8.0_472-b08' : `${release}.0.1+9` });
const gc = (name) => ({ 'jvm.collector': name });
const JUC = 'java.util.concurrent';

function heldCall(cause) {
  return (jvm) => {
    const at = jvm.next(200, { port: 5432 });
    return jvm.row('wait', { ...at, cause: 'net_wait', peer: 'server' }).row('tcp_delay', { ...at, cause, count: 1 });
  };
}

function heldReplies(cause) {
  return (jvm) => {
    for (let connection = 1; connection <= 30; connection++) {
      const { ts } = jvm.next(50);
      jvm.span(jvm.worker, { ts, dur: MS, connection }).row('tcp_delay', { pid: PID, ts: ts + MS, dur: 40 * MS, cause, port: 8080, connection, count: 1 });
    }
    return jvm;
  };
}

/** The rule, what happens, under which settings, what it then says, and each change that silences it. */
export const CASES = [
  ['lock_order', hang(atLock(STUCK + 1, { deadlock: 1 }), atLock(STUCK, { deadlock: 1, lock: 2 })), {}, /restart.*same order.*2 threads were stuck for 2\.00 s/],
  ['unblock_holder', hang({ cause: 'net_wait' }, atLock(STUCK)), {}, /work \(app\.A\.work:7\) out from under the lock/],
  ['release_lock', hang(atLock(-1)), {}, /finally block.*1 thread was stuck/],
  ['separate_pool', hang(atTask, atTask), {}, /another executor.*every thread of their pool/],
  ['set_timeout', hang({ cause: 'net_wait', hasRequest: true }), {}, /setSoTimeout.*requests had no reply/],
  ['find_stopper', wait('stopped'), {}, /SIGSTOP.*No thread could run for 200 ms/],
  ['look_outside', lateAtClient, {}, /TCP_NODELAY.*Clients waited 1\.26 s longer/],
  ['off_loop', (jvm) => jvm.touch({ major: 1, path: '/data/index', under: NETTY }), {}, /worker thread.*20\.0 ms of faults in app\.A\.work:7, most of all on \/data\/index, stopped event loop worker-1/],
  ['off_loop', (jvm) => jvm.wait('sleep', { under: NETTY }), {}, /off the event loop.*schedule.*200 ms held event loop worker-1/],
  ['pretouch', heap, {}, /with -XX:\+AlwaysPreTouch -Xms2g,.*20\.0 ms of first touches of the heap; AlwaysPreTouch is off, the heap's size varies from 8m to 2g/, PREPARED, UNKNOWN],
  ['pretouch', heap, { AlwaysPreTouch: true }, /^(?!.*AlwaysPreTouch).*with -Xms2g,/],
  ['pretouch', heap, XMS, /^(?!.*-Xms).*with -XX:\+AlwaysPreTouch,/],
  ['pretouch', heap, { AlwaysPreTouch: true, InitialHeapSize: 2 * GB }, /with -Xms2g,.*varies from 8m to 2g/],
  ['pretouch', heap, { AlwaysPreTouch: true, InitialHeapSize: 2 * GB, MinHeapSize: null }, /with -Xms2g,.*no -Xms/, { 'process.command': 'java -Xms2g App' }],
  ['pretouch', heap, SMALL, /with -XX:\+AlwaysPreTouch -Xms288m, so that as much of the heap as fits.*160 MB of the 512m/, { 'cgroup.beside_heap_bytes': null }],
  ['pretouch', heap, { ...LARGE, 'host.beside_heap_bytes': GB }, /with -XX:\+AlwaysPreTouch -Xms56g, so that the whole heap/],
  ['room_for_heap', heap, { ...SMALL, InitialHeapSize: 384 * MB }, /^(?!.*-X).*608m of memory.*384m does not fit in 512m/, limit(1)],
  ['room_for_heap', heap, { ...SMALL, 'cgroup.beside_heap_bytes': null }, /^(?!.*-X).*Record again.*was not recorded/],
  ['numa_balancing', heap, { ...PREPARED, 'host.numa_nodes': 2, 'kernel.numa_balancing': 1 }, /numa_balancing=0.*2 nodes/, { 'kernel.numa_balancing': 0 }, { 'host.numa_nodes': 1 }],
  ['after_startup', heap, PREPARED, /--from.*already touched/, { AlwaysPreTouch: false }, { MinHeapSize: 8 * MB }],
  ['reuse_memory', region('anon'), {}, /^(?!.*direct).*20\.0 ms.*outside the heap/],
  ['reuse_memory', (jvm) => jvm.touch({ region: 'anon', through: ['java.nio.DirectByteBuffer.<init>'] }), {}, /allocateDirect/],
  ['warm_up', (jvm) => jvm.touch({ ...jvm.thread('C2 CompilerThread0'), region: 'anon', stack: [native('Arena::grow', 'libjvm.so')] }), {}, /compiler's own memory/],
  ['memory_high', wait('memory_high'), { ...limit(1), 'cgroup.memory_high_bytes': GB, 'cgroup.memory_max_bytes': 2 * GB }, /memory\.high=2496m and memory\.max=2496m.*200 ms.*of 1g/],
  ['memory_high', wait('memory_high'), {}, /one above it.*was not recorded/],
  ['pool_threads', region('stack'), {}, /prestart.*20\.0 ms/],
  ['warm_up', region('metaspace'), {}, /20\.0 ms of first touches of metaspace/],
  ['perf_data', (jvm) => jvm.touch({ path: '/tmp/hsperfdata_app/1' }), {}, /\+PerfDisableSharedMem.*hsperfdata_app/, { PerfDisableSharedMem: true }],
  ['keep_mapping', (jvm) => jvm.touch({ path: '/data/log' }), {}, /cached pages.*\/data\/log/],
  ['memory_limit', (jvm) => disk(disk(jvm)), limit(4), /to 6g .*memory\.max.*limit of 4g.*read again: 1/, { 'cgroup.memory_limit_bytes': 'max' }],
  ['memory_limit', reclaim('cgroup'), { ...limit(4), 'cgroup.version': 1 }, /to 6g .*memory\.limit_in_bytes.*20\.0 ms of reclaim/],
  ['smaller_heap', reclaim('cgroup'), { ...limit(2), ...PREPARED }, /-Xmx1536m -Xms1536m.*2g of 2g.*at most 300 MB/, limit(4)],
  ['smaller_heap', reclaim('host'), { ...LARGE, ...gc('ZGC'), SoftMaxHeapSize: 50 * GB }, /-Xmx48g -XX:SoftMaxHeapSize=48g,/, { 'jvm.heap_live_bytes': null }, { 'jvm.heap_live_bytes': 30 * GB }],
  ['keep_resident', disk, {}, /load\(\).*mlock.*20\.0 ms waiting for the disk.*to read \/data\/index.*memlock limit of 8m/],
  ['no_swap', swapIn, SWAP, /memory\.swap\.max=0.*4\.00 GB of swap/, { 'cgroup.swap_limit_bytes': 0 }, { 'host.swap_bytes': 0 }],
  ['no_swap', swapIn, { ...SWAP, 'cgroup.version': 1 }, /memory\.swappiness=0/, { 'cgroup.swappiness': 0 }],
  ['swappiness', swapIn, SWAP, /vm\.swappiness=1.*is 60/, { 'vm.swappiness': 1 }, { 'cgroup.version': 1 }],
  ['lock_memory', swapIn, SWAP, /mlockall\(MCL_CURRENT \| MCL_FUTURE \| MCL_ONFAULT\).*LimitMEMLOCK=infinity.*limit is 8m/, { 'process.locked_bytes': GB }],
  ['host_memory', reclaim('host'), {}, /20\.0 ms of reclaim.*128 GB/],
  ['watermarks', reclaim('host'), {}, /watermark_scale_factor=100.*is 10\./, { 'vm.watermark_scale_factor': 100 }],
  ['huge_pretouch', torn(20), THP, /Keep huge.*\+AlwaysPreTouch -Xms2g.*estimated 200 ms.*measured 20\.0 ms/, PREPARED],
  ['huge_transparent', tlb, {}, /\+UseTransparentHugePages -XX:\+AlwaysPreTouch -Xms2g.*dTLB misses about 20% of the cycles/, THP, { 'thp.enabled': 'always' }, { 'thp.enabled': 'never' }, gc('ZGC'), UNKNOWN],
  ['huge_reserved', tlb, { 'thp.enabled': 'never' }, /vm\.nr_hugepages=1208,.*with -XX:\+UseLargePages.*1208 pages of 2m; 0 are free/, { UseLargePages: true }, { 'host.beside_heap_bytes': 101 * GB }],
  ['huge_reserved', tlb, { 'thp.enabled': 'never', 'vm.nr_hugepages': 2000, 'host.free_huge_pages': 2000 }, /compaction: start the JVM with -XX:\+UseLargePages/],
  ['huge_reserved', torn(20), { ...THP, ...PREPARED }, /replace -XX:\+UseTransparentHugePages by -XX:\+UseLargePages/],
  ['huge_reserved', tlb, { UseLargePages: true, 'process.hugetlb_bytes': 0 }, /nr_hugepages=1208.*restart the JVM.*got none/, { 'process.hugetlb_bytes': GB }],
  ['huge_native', torn(20), { UseLargePages: true }, /native buffers.*estimated 200 ms/],
  ['huge_no_more', torn(500), THP, /no more huge pages.*estimated 200 ms.*measured 500 ms/],
  ['thp_defrag', compact(20), {}, /echo defer > .*20\.0 ms of compaction; defrag is madvise/, { 'thp.defrag': 'defer' }, { 'thp.defrag': 'never' }, { 'thp.enabled': 'never' }, UNKNOWN],
  ['find_compactor', compact(20), { 'thp.enabled': 'never' }, /--kind stall.*huge pages off/, { 'thp.enabled': 'madvise' }],
  ['thp_enabled', (jvm) => jvm.touch({ region: 'anon', huge: 1 }), { 'thp.enabled': 'always' }, /echo madvise > .*enabled is always/, { 'thp.enabled': 'madvise' }],
  ['count_misses', (jvm) => jvm.count({ instructions: 1.5e9 }), {}, /-e default,pmu.*IPC 0\.50/],
  ['flat_data', cache, {}, /arrays of primitives.*LLC misses about 40%/],
  ['false_sharing', cache, {}, /@Contended and -XX:-RestrictContended.*cannot tell/],
  ['numa', cache, { 'host.numa_nodes': 2 }, /\+UseNUMA.*2 NUMA nodes/, { UseNUMA: true }, { 'host.numa_nodes': 1 }, jdk(11), gc('Serial')],
  ['alignment', cache, { ObjectAlignmentInBytes: 32 }, /InBytes=8.*aligned to 32/, { ObjectAlignmentInBytes: 8 }, { MaxHeapSize: 90 * GB }],
  ['alignment', cache, { UseCompressedOops: false, MaxHeapSize: 40 * GB }, /InBytes=16.*40g/, { ObjectAlignmentInBytes: 16 }, gc('ZGC')],
  ['compact_headers', cache, { ...jdk(25), UseCompactObjectHeaders: false }, /\+UseCompactObjectHeaders/, { UseCompactObjectHeaders: true }, jdk(24)],
  ['pin_monitor', (jvm) => jvm.wait('sleep', { pinned: 'monitor', vthread: 7, under: [{ ...java('app.A.guard', 2), notes: 2 }] }), {}, /synchronized in app\.A\.guard:2,/],
  ['pin_monitor', pin('monitor'), {}, /ReentrantLock in place of synchronized.*JDK 24.*200 ms pinned.*sleep in synchronized, on JDK 21/],
  ['pin_monitor', pin('monitor'), { ...jdk(25), LockingMode: 1 }, /Remove -XX:LockingMode=1/],
  ['pin_monitor', pin('monitor'), jdk(25), /^(?!.*(JDK 24|LockingMode)).*native frame/],
  ['pin_initializer', pin('class initializer'), {}, /Class\.forName.*200 ms pinned/],
  ['pin_native', pin('native frame'), {}, /platform threads.*200 ms pinned/],
  ['unpin_carriers', mounted('monitor'), {}, /parallelism=2 .*the only carrier pinned/],
  ['unhog_carriers', mounted(), {}, /Thread\.yield.*the only carrier hogged/],
  ['explicit_gc', systemGc, {}, /Remove the call in app\.A\.work:7.*50\.0 ms of pauses/],
  ['explicit_gc', (jvm) => systemGc(jvm, ['java.nio.Bits.reserveMemory']), {}, /MaxDirectMemorySize/],
  ['concurrent_gc', systemGc, {}, /\+ExplicitGCInvokesConcurrent.*is G1/, { ExplicitGCInvokesConcurrent: true }, gc('Parallel'), gc('ZGC')],
  ['disable_gc', systemGc, gc('Serial'), /\+DisableExplicitGC.*Serial/, { DisableExplicitGC: true }, gc('G1')],
  ['allocate_less', young, {}, /50\.0 ms of pauses.*under G1/],
  ['short_pauses', young, {}, /\+UseZGC -XX:\+ZGenerational.*up to 50 ms.*300 MB of the heap's 2g/, gc('ZGC'), jdk(11), jdk(8),
    { 'jvm.heap_live_bytes': null }, { MaxHeapSize: 64 * MB, InitialHeapSize: 8 * MB, 'jvm.heap_live_bytes': 55 * MB }, limit(2)],
  ['short_pauses', young, { UseG1GC: true }, /-XX:-UseG1GC -XX:\+UseZGC/],
  ['short_pauses', young, { ...gc('Parallel'), UseParallelGC: true }, /-XX:-UseParallelGC -XX:\+UseZGC/],
  ['fewer_dumps', (jvm) => jvm.pause('ThreadDump'), {}, /50\.0 ms of pauses for dumps/],
  ['late_fault', lateIn((jvm, span) => jvm.fault({}, { ...span, major: 1, path: '/data/index' })), {}, /FileChannel\.read.*50\.0 ms/],
  ['late_loop', loops, {}, /Split the loop.*50\.0 ms/],
  ['loop_polls', loops, { UseCountedLoopSafepoints: false }, /\+UseCountedLoopSafepoints -XX:LoopStripMiningIter=1000/, { UseCountedLoopSafepoints: true }],
  ['async_log', lateIn((jvm, span) => jvm.row('wait', { ...span, cause: 'file_io' })), {}, /with -Xlog:async, or keep it on a tmpfs/],
  ['late_call', lateIn(runs, [IN_JVM, 'java.nio.DirectByteBuffer.<init>']), {}, /buffer in app\.A\.work:7 once.*allocateDirect/],
  ['late_call', lateIn(runs, [IN_JVM]), {}, /call in app\.A\.work:7 less to do.*inside the JVM/],
  ['fewer_histograms', (jvm) => jvm.pause('GC_HeapInspection'), {}, /GC\.class_histogram.*50\.0 ms/],
  ['no_bias', (jvm) => jvm.pause('RevokeBias'), { ...jdk(11), UseBiasedLocking: true }, /-XX:-UseBiasedLocking/, { UseBiasedLocking: false }],
  ['metaspace_size', collects('Metadata GC Threshold'), {}, /with -XX:MetaspaceSize=512m,/, limit(2)],
  ['metaspace_size', collects('Metadata GC Threshold'), { MaxMetaspaceSize: 128 * MB }, /MetaspaceSize=512m -XX:MaxMetaspaceSize=1g/],
  ['fewer_classes', collects('Metadata GC Threshold'), {}, /-e default,classes/],
  ['smaller_arrays', collects('G1 Humongous Allocation'), { G1HeapRegionSize: MB }, /app\.A\.work:7 allocates.*under 512k/],
  ['shorter_critical', wait('gc_locker'), {}, /64 KB.*JDK 22.*200 ms/],
  ['find_leak', keeping(300, 500, 700, 900), {}, /class_histogram.*from 300 MB to 900 MB\. Price/],
  ['larger_heap', wait('alloc_stall'), gc('ZGC'), /room: -Xmx4g\..*200 ms/, limit(2)],
  ['larger_heap', keeping(1800, 1900), XMS, /room: -Xmx5408m -Xms5408m\..*down to 1\.76 GB/, limit(2), { MaxHeapSize: 8 * GB }],
  ['keep_less', keeping(1800, 1900), limit(2), /Keep less alive.*more memory.*heap of 2g/, { MaxHeapSize: 8 * GB }],
  ['larger_young', young, { MaxNewSize: 16 * MB }, /-Xmn672m.*to 16m of the heap's 2g/, { MaxNewSize: GB }, { MaxNewSize: null }],
  ['allocate_less', wait('alloc_stall'), gc('ZGC'), /Allocate less.*-e default,allocs.*200 ms/],
  ['preload', runsIn('java.lang.ClassLoader.loadClass'), {}, /code \(app\.A\.work:7\) once at startup/],
  ['huge_methods', interprets('on', TOO_LARGE), {}, /-XX:-DontCompileHugeMethods.*app\.A\.rank:3/, { DontCompileHugeMethods: false }],
  ['code_cache', interprets('full'), { ReservedCodeCacheSize: 48 * MB }, /with -XX:ReservedCodeCacheSize=240m\..*of 48m was full/],
  ['compiler_on', interprets('off'), {}, /remove -Xint/],
  ['warm_code', interprets('on'), {}, /requests that run this code \(app\.A\.rank:3\)\./],
  ['jvm_lock', wait('native_lock', native('Mutex::lock', 'libjvm.so'), native('StringTable::intern', 'libjvm.so')), {}, /200 ms waiting for the JVM's lock in StringTable/],
  ['shorter_lock', wait('monitor', 'java.util.Hashtable.get'), {}, /^(?!.*split).*inside java\.util\.Hashtable\.get, which is not your code/],
  ['async_appender', wait('monitor', 'java.io.PrintStream.println'), {}, /asynchronous appender.*lock of PrintStream/],
  ['larger_pool', wait('park', 'org.apache.hc.core5.pool.StrictConnPool$1.get'), {}, /setDefaultMaxPerRoute/],
  ['file_later', syncsForAll, {}, /One thread already makes these syncs/],
  ['cpu_quota', wait('throttled'), QUOTA, /to 3 CPUs \(cpu\.max="300000 100000".*200 ms of throttling under a quota of 1\.5 CPUs/],
  ['cpu_quota', wait('throttled'), { ...QUOTA, 'host.cpus': 2, 'cgroup.version': 1 }, /Remove the CPU quota \(cpu\.cfs_quota_us=-1/],
  ['cpu_burst', wait('throttled'), QUOTA, /cpu\.max\.burst=150000/, { 'cgroup.cpu_burst_us': 1000 }, { 'cgroup.cpu_burst_us': null }],
  ['quota_gc_threads', wait('throttled'), QUOTA, /ParallelGCThreads=2.*8 threads/, { ParallelGCThreads: 2 }, gc('Serial')],
  ['quota_gc_threads', wait('throttled'), { ...QUOTA, ConcGCThreads: 6 }, /ParallelGCThreads=2 -XX:ConcGCThreads=1\./],
  ['more_cpus', wait('run_queue'), {}, /waited 200 ms for a CPU, with 8 CPUs on the host/],
  ['move_neighbour', waitsFor('run_queue', { rival: 'backup', rival_cgroup: '/batch' }), {}, /Keep backup off.*in cgroup \/batch.*100% of the delay/],
  ['own_cpus', waitsFor('run_queue', { rival_tid: -1 }), {}, /CPUs of its own.*100% of the delay, the hypervisor/],
  ['warm_compiler', losesCpuTo('C2 CompilerThread0'), {}, /Warm the service up.*200 ms.*JIT compiler had/],
  ['collect_less', losesCpuTo('G1 Conc#0'), {}, /ConcGCThreads from 2.*garbage collector had/],
  ['smaller_pool', losesCpuTo('render-1'), {}, /threads of render.*8 CPUs.*own pool render/],
  ['more_threads', inQueue(false), {}, /pool worker more than its 1 thread.*in its queue/],
  ['own_pool', inQueue(true), {}, /app\.A\.work:7\) on a pool of its own.*queued for pool worker/],
  ['release_early', behindHolder(`${JUC}.locks.ReentrantLock.lock`), {}, /lock that app\.A\.take:3 waits for across this work \(app\.A\.work:7\)/],
  ['larger_pool', behindHolder('com.zaxxer.hikari.pool.HikariPool.getConnection'), {}, /\(maximumPoolSize\).*held in app\.A\.work:7/],
  ['io_limit', waitsFor('file_io', { peer: 'file', path: '/data/log', device: 'vda', io_throttled: 1 }), {}, /for vda \(io\.max\).*to \/data\/log/],
  ['drain_output', waitsFor('file_io', { peer: 'standard output' }), {}, /log driver.*200 ms waiting for standard output/],
  ['drain_output', waitsFor('file_io', { peer: 'pipe' }), {}, /end of this pipe and.*200 ms waiting for a pipe/],
  ['async_appender', wait('file_io', 'ch.qos.logback.core.OutputStreamAppender.writeBytes'), {}, /AsyncAppender.*200 ms in Logback's appender/],
  ['remote_call', waitsFor('net_wait', { peer: 'server', port: 5432 }), {}, /service on port 5432/],
  ['remote_call', waitsFor('net_wait', { peer: 'client' }), {}, /client is slow/],
  ['less_work', (jvm) => jvm.serve(computes), {}, /app\.A\.work:7\) cheaper.*show about \d+ ms/],
  ['more_workers', (jvm) => jvm.serve(queues), {}, /maxThreads.*spent 50% of their time waiting to be read/],
  ['shorter_lock', wait('monitor'), {}, /owner.*200 ms waiting for a monitor/],
  ['shorter_lock', wait('park', `${JUC}.locks.ReentrantLock.lock`), {}, /unlock\(\).*200 ms waiting for a ReentrantLock/],
  ['larger_pool', wait('park', `${JUC}.locks.ReentrantLock.lock`, 'com.zaxxer.hikari.pool.HikariPool.getConnection'), {}, /\(maximumPoolSize\).*200 ms waiting for HikariCP/],
  ['await_less', wait('park', `${JUC}.CompletableFuture.join`), {}, /executor.*200 ms waiting for another thread's result/],
  ['park_less', wait('park'), {}, /200 ms parked/],
  ['no_sleep', wait('sleep'), {}, /polls.*200 ms asleep in app\.A\.work:7/],
  ['file_later', wait('file_io'), {}, /background thread.*200 ms waiting for files/],
  ['file_later', wait('file_io', 'sun.nio.ch.FileChannelImpl.force'), {}, /Sync less often/],
  ['slow_query', call('sql', 'SELECT * FROM orders'), {}, /EXPLAIN this statement of app.A.work:7.*200 ms waiting for the database/],
  ['slow_query', call('sql', 'update orders set paid = ?'), {}, /locks that this statement/],
  ['slow_query', call('sql', 'COMMIT'), {}, /Commit less often/],
  ['slow_query', call('sql', null), {}, /could not be read, as under TLS/],
  ['cache_lookups', call('dns', 'db.internal'), {}, /networkaddress.cache.ttl.*200 ms .* for db.internal/],
  ['cache_lookups', wait('net_wait', 'java.net.InetAddress.getAddressesFromNameService'), {}, /caching resolver/],
  ['file_later', call('files', '/data/log'), {}, /200 ms waiting for files.* for \/data\/log/],
  ['remote_call', wait('net_wait'), {}, /timeout.*200 ms waiting for the network/],
  ['remote_call', wait('net_wait', 'java.net.Socket.connect'), {}, /Keep connections open/],
  ['no_delay', heldCall('nagle'), {}, /connection to port 5432.*for 200 ms in app\.A\.work:7/],
  ['no_delay', heldReplies('nagle'), {}, /accepted connections.*sun\.net\.httpserver\.nodelay/],
  ['find_loss', heldCall('retransmit'), {}, /way to port 5432/],
  ['find_loss', heldReplies('retransmit'), {}, /way to the clients/],
  ['send_less', heldCall('slow_reader'), {}, /port 5432 reads slowly/],
  ['buffer_replies', heldReplies('slow_reader'), {}, /proxy that buffers/],
  ['longer_backlog', (jvm) => jvm.add('tcp_delay', 900, { cause: 'listen_overflow', port: 8080, count: 7, backlog: 50 }), {}, /port 8080 a longer queue than 50.*dropped 7 packets/],
];

/** The pieces of advice of all findings, each with its whole `text`. */
export const adviceOf = (happen, settings) =>
  happen(new Jvm(settings)).summary().findings.flatMap((finding) => finding.advice_parts.map((part, i) => ({ ...part, text: finding.advice[i] })));

/** The options of java that make a JVM with these settings. */
export function flagsOf(settings) {
  const all = { ...USUAL, ...settings };
  const flags = Object.entries(all).filter(([name, value]) => !name.includes('.') && value !== null);
  const collector = all['jvm.collector'].replace(/^ZGC$/, 'Z');
  return [
    // The default collector is chosen by a flag only where the facts say so.
    collector === 'G1' ? '-XX:+AlwaysActAsServerClassMachine' : `-XX:+Use${collector}GC`,
    ...flags.map(([name, value]) => (typeof value === 'boolean' ? `-XX:${value ? '+' : '-'}${name}` : `-XX:${name}=${value}`)),
  ];
}

export { jdk as settingsOfJdk };
