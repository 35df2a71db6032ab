// A small recording that has every type of row, as a script for tests/tools/script/script.h.
import { kernel, MS, native, PID, Recording, SECOND, US } from '../lib/synthetic.js';

const SOURCES = ['faults', 'cpu', 'pmu', 'waits', 'jvm', 'mounts', 'requests', 'locks', 'allocs', 'classes', 'files', 'sql', 'trace'];
const FACTS = { 'jvm.version': '21.0.2', 'jvm.flag.MaxHeapSize': 1 << 30, 'jvm.flag.AlwaysPreTouch': false, 'cgroup.memory.max': 1 << 29, 'cgroup.cpu.max': '50000 100000' };
const stack = ['app.Shop.read:12', 'app.Shop.serve:3', 'java.lang.Thread.run'];
const at = (from, to) => ({ ts: from * MS, dur: (to - from) * MS });

export function everyRow() {
  const recording = new Recording({ sources: SOURCES });
  const [worker, carrier, vm] = ['http-1', 'ForkJoinPool-1-worker-1', 'VM Thread'].map((name) => recording.thread(name));
  for (const [key, value] of Object.entries(FACTS)) recording.fact(key, value, PID);
  const second = { ts: 0, dur: SECOND };
  const bucket = { ...second, min_ns: MS, max_ns: 2 * MS, count: 3, total_ns: 4 * MS };
  const rows = [
    ['clock', { ts: 0, wall_ts: 1_740_837_600_000_000_000n }],
    ['jit_code', { pid: PID, address: 4096, size: 64, name: 'app.Shop.read', from_ts: 0, to_ts: SECOND }],
    ['loss', { ...second, source: 'faults', count: 2, reason: 'ring full' }],
    ['fault_total', { ...bucket, major: 1 }],
    ['trace_total', { ...bucket, source: 'sql', name: 'mysql' }],
    ['wait_total', { ...worker, ...second, state: 'runnable', count: 9, total_ns: MS }],
    ['brief_io', { ...worker, ts: 52 * MS, cause: 'net_wait', count: 4, total_ns: MS, max_ns: 400 * US, stack }],
    ['compaction', { ...worker, ...at(11, 15), result: 'success', stack }],
    ['reclaim', { ...worker, ...at(16, 19), result: 32, scope: 'host', stack }],
    ['wait', { ...worker, ...at(100, 140), cause: 'monitor', idle: 0, stack }],
    ['lock', { ...worker, ...at(100, 140), class: 'app.Stock', owner_tid: carrier.tid, stack }],
    ['wait', { ...worker, ...at(201, 239), cause: 'net_wait', stack }],
    ['trace', { ...worker, ...at(200, 240), source: 'sql', name: 'mysql', text: 'SELECT a IN (?, ?)', result: '1', count: 1, stack }],
    ['trace', { ...worker, ...at(250, 251), source: 'files', name: 'open', text: '/a', result: 'ENOENT', count: 2, stack }],
    ['safepoint_thread', { ...worker, ts: 299 * MS, role: 'asked', operation: 'G1CollectFull', stack }],
    ['safepoint', { ...vm, ...at(300, 340), sync_dur: 9 * MS, operation: 'G1CollectFull', last_tid: carrier.tid }],
    ['collection', { ...vm, ...at(310, 339), name: 'G1FullGC', reason: 'System.gc()', failed: 1 }],
    ['jvm_reading', { ts: 341 * MS, pid: PID, collections: 1, heap_committed: 1 << 28, heap_kept: 1 << 26, metaspace_used: 1 << 24, compiler: 'on' }],
    ['alloc_total', { ...worker, ...second, bytes: 1 << 26 }],
    ['mount', { ...carrier, ...at(400, 440), vthread: 30, exact: 1, cause: 'park', stack }],
    ['wait', { ...carrier, ...at(401, 439), vthread: 30, cause: 'sleep', pinned: 'monitor', stack }],
    ['mount', { ...carrier, ...at(450, 451), vthread: 30, exact: 0, idle: 0 }],
    ['wait', { ...worker, ...at(500, 520), cause: 'run_queue', stack }],
    ['overlap', { ts: 600 * MS, pid: PID, port: 9090, connection: 7, reason: 'pipelined', next_connection: 8 }],
    ...[0, 1].map((written) => ['transfer', { ...worker, ts: (610 + written) * MS, dur: US, port: 9090, connection: 8, bytes: 70, written, tls: 1 }]),
    ['route', { number: 3, same_as: 3, template: 'GET /cart/{id}' }],
    ['request_trace', { ts: 620 * MS, connection: 9, trace_high: 1, trace_low: 2, parent: 3 }],
    ['span', { ...worker, ...at(620, 621), reply_after: US, port: 8080, connection: 9, protocol: 'grpc', route: 3 }],
    ['tcp_delay', { pid: PID, ...at(620, 660), cause: 'nagle', port: 8080, connection: 9, count: 1 }],
    ['tcp_delay', { ...worker, ...at(205, 230), cause: 'retransmit', port: 3306, count: 1 }],
    ['tcp_delay', { pid: PID, ...second, cause: 'listen_overflow', port: 8080, count: 2, backlog: 4 }],
    ['alloc', { ...worker, ts: 700 * MS, class: 'byte[]', bytes: 1 << 19, size: 64, stack }],
    ['class_change', { ...worker, ts: 700 * MS, class: 'app.A', loaded: 1, stack }],
    ...['cycles', 'instructions'].map((event) =>
      ['counter', { ...worker, ...second, event, value: 1e9, enabled_ns: SECOND, running_ns: 500 * MS, estimated: 1 }]),
  ];
  recording.fault(worker, { ...at(10, 50), major: 1, path: '/data/index', address: 8192, stack: [kernel('filemap_fault'), ...stack] });
  recording.fault(worker, { ts: 60 * MS, dur: 2 * US, huge: 1, weight: MS, weight_count: 500, stack });
  recording.sample(worker, { ts: 70 * MS, stack: [native('memcpy', 'libc.so.6'), ...stack] });
  recording.sample(worker, { ts: 71 * MS, event: 'cache-misses', period: 1000, stack });
  recording.chunk(80 * MS);
  for (const [type, columns] of rows) recording.row(type, columns);
  const parts = { read_after: 10 * US, handshake_dur: US, request_bytes: 80, reply_bytes: 900, brief_blocked: US, brief_runnable: US };
  for (const from of [9, 99, 199, 299]) recording.span(worker, { ...at(from, from + 45), ...parts });
  recording.span(carrier, { ...at(399, 452), ...parts, vthread: 30 });
  for (let from = 800; from < 808; from++) recording.span(worker, { ts: from * MS, dur: 500 * US });
  const stuck = { ts: 50 * MS, dur: 950 * MS, look_ts: SECOND, cause: 'monitor', awaits: 'lock', class: 'app.Stock', deadlock: 1, stack };
  recording.row('open_wait', { ...worker, ...stuck, name: 'http-1', lock: 1, owner_vthread: 31 });
  recording.row('open_wait', { pid: PID, ...stuck, vthread: 31, unmounted: 1, lock: 2, owner_tid: worker.tid });
  recording.span(worker, { ...at(810, 1000), reply_after: null, protocol: 'http', open: 'read' });
  recording.span(worker, { ...at(900, 910), protocol: 'other', prompt_tid: carrier.tid, prompt_after: 9 * MS });
  return recording.row('look', { ts: SECOND, dur: MS, pid: PID, threshold: 0, missed: 'too many' });
}
