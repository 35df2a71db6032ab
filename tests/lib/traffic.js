// Made-up loads whose every request is known from both sides, as a recording and as a log.
//
// A request is { sent, arrived, replied, received, label, host }, in nanoseconds from the start.
import fs from 'node:fs';
import path from 'node:path';
import { scratch } from './run.js';
import { EPOCH, MS, Recording, SECOND, US } from './synthetic.js';

/** Numbers from 0 to 1 (mulberry32). */
export function seeded(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** `count` pauses of the whole server, as [from, to], at random times or else at even ones. */
export function pausesOf(random, { count, dur, even = false }) {
  return Array.from({ length: count }, (_, i) => {
    const from = Math.round((dur * (i + (even ? 0.5 : 0.1 + 0.6 * random()))) / count);
    return [from, from + Math.round(even ? 100 * MS : 40 * MS + 120 * MS * random())];
  });
}

/**
 * A closed loop of `users`, or else a constant `rate` a second. `work` gives each label's share and time on
 * the server; with `inTurn` the labels take turns. `noise` is 0 for a load that is perfectly regular.
 */
export function load({
  seed = 1, dur = 10 * SECOND, users = 8, rate, pauses = 5, evenPauses = false, network = 100 * US, think = 300 * US,
  work = { fast: [0.9, 600 * US], slow: [0.1, 12 * MS] }, noise = 1, hosts = 1, inTurn = false,
} = {}) {
  const random = seeded(seed);
  const stops = pausesOf(random, { count: pauses, dur, even: evenPauses });
  const vary = (time) => Math.round(time * (1 + noise * 0.3 * (-Math.log(1 - random()) - 1)));
  // Now and then the client is held up too.
  const travel = () => vary(network) + (random() < 0.003 * noise ? Math.round(20 * MS * random()) : 0);
  function request(sent) {
    let share = random();
    const labels = Object.keys(work);
    const label = inTurn ? labels[requests.length % labels.length] : (labels.find((name) => (share -= work[name][0]) < 0) ?? 'fast');
    const host = Math.floor(random() * hosts);
    const arrived = sent + travel();
    let replied = arrived + vary(work[label][1]);
    for (const [from, to] of host ? [] : stops) {
      if (arrived < to && replied > from) replied += to - Math.max(from, arrived);
    }
    return { sent, arrived, replied, received: replied + travel(), label, host };
  }
  const requests = [];
  if (rate) for (let i = 1; i < (dur / SECOND) * rate; i++) requests.push(request(Math.round((i * SECOND) / rate)));
  for (let user = 0; !rate && user < users; user++) {
    for (let at = MS + user * 37 * US; at < dur; at = requests.at(-1).received + vary(think)) requests.push(request(at));
  }
  return Object.assign(requests.sort((a, b) => a.arrived - b.arrived), { stops });
}

/** The recording of one host between two times. A span's `request_bytes` is its request's index. */
export function recordingOf(requests, { host = 0, from = 0, to = requests.at(-1).arrived + SECOND, spans = true } = {}) {
  const recording = new Recording({ id: host + 1, sources: spans ? ['requests', 'jvm'] : ['jvm'] });
  const worker = recording.thread('worker');
  requests.forEach((request, index) => {
    if (!spans || request.host !== host || request.arrived < from || request.replied > to) return;
    recording.span(worker, { ts: request.arrived - from, dur: request.replied - request.arrived, request_bytes: index });
    if (index % 20_000 === 0) recording.chunk();
  });
  const vm = recording.thread('VM Thread');
  for (const [start, end] of host ? [] : requests.stops) {
    if (start > from && end < to) recording.row('safepoint', { ...vm, ts: start - from, dur: end - start, operation: 'G1CollectFull' });
  }
  return recording.write({ dur: to - from });
}

const floor = (ns, unit) => BigInt(Math.floor(ns / unit));
const EPOCH_MS = EPOCH / 1_000_000n;

function jmeter(stampText) {
  return {
    header: 'timeStamp,elapsed,label,responseCode,success',
    row({ sent, received, label }, { shift, stamp }) {
      const [start, end] = [floor(sent, MS), floor(received, MS)];
      return `${stampText(EPOCH_MS + (stamp === 'end' ? end : start) + floor(shift, MS))},${end - start},${label},200,true`;
    },
  };
}

function k6(unit) {
  return {
    header: 'metric_name,timestamp,metric_value,expected_response,name,status',
    row: ({ sent, received, label }, { shift }) =>
      `http_req_duration,${EPOCH / BigInt(unit) + floor(received + shift, unit)},${((received - sent) / MS).toFixed(6)},true,${label},200`,
  };
}

const formats = {
  jmeter: jmeter(String),
  dated: jmeter((ms) => new Date(Number(ms)).toISOString().replace('T', ' ').replace('Z', '').replaceAll('-', '/')),
  k6: k6(US),
  k6seconds: k6(SECOND),
};

/** Their log, in the order in which they ended, by a clock that is `shift` ahead and gains `drift`. */
export function logOf(requests, { format = 'jmeter', shift = 0, stamp = 'start', drift = 0 } = {}) {
  const { header, row } = formats[format];
  const own = (time) => Math.round(time * (1 + drift));
  const rows = [...requests]
    .sort((a, b) => a.received - b.received)
    .map(({ sent, received, label }) => row({ sent: own(sent), received: own(received), label }, { shift, stamp }));
  const file = path.join(scratch(), 'log.csv');
  fs.writeFileSync(file, `${header}\n${rows.join('\n')}\n`);
  return file;
}
