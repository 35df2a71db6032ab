// Small valid inputs for each fuzz target. `make test` runs the first of each.
import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { gatlingLog } from '../lib/gatling.js';
import { output, scratch } from '../lib/run.js';
import { Recording, SECOND } from '../lib/synthetic.js';
import { everyRow } from './every_row.js';

const T = 1741946400125;
const ISO = new Date(T).toISOString();
const JTL = `timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,bytes,Connect
${T},12,"a ""b""",200,OK,Group 1-1,text,true,512,2\n${T + 9},"1,250",é,500,No,Group 1-1,text,false,0,0\n`;
const LOGS = [
  JTL,
  gzipSync(JTL),
  Buffer.from(`\ufeffsep=;\r\n${JTL.replaceAll(',', ';')}`, 'utf16le'),
  JTL.slice(JTL.indexOf('\n') + 1),
  gatlingLog(T, [[T, 12, 'a', true], [T + 9, 3, '🛒', false], [T + 20, null, 'a', true]]),
  'request-start,DNS+dialup,request-duration,status\n0.0005,0.002,0.012,200\n',
  `<?xml version="1.0" encoding="UTF-8"?>\n<testResults version="1.2">
<httpSample t="12" ct="1" ts="${T}" s="true" lb="a &amp; b"><sample t="1" ts="${T}"/><responseData>&#x1b;</responseData></httpSample>\n</testResults>\n`,
  `metric_name,timestamp,metric_value,expected_response,name,status\nhttp_req_duration,${T},1.5,true,a,200\nhttp_req_failed,${T},0,true,a,200\n`,
  `{"metric":"http_req_duration","type":"Point","data":{"time":"${ISO}","value":1.5e1,"tags":{"name":"\\ud83d\\ude00","status":"200","a":[null]}}}\n`,
  `${T}000000,200,1500000,0,9,,Ym9keQ==,a,1,GET,http://a/\n`,
  `{"attack":"a","code":200,"timestamp":"${ISO}","latency":1500000,"bytes_in":9,"headers":{"url":["x"]}}\n`,
  `RUN\tShop\tshop\t${T}\t \t3.9.5\nREQUEST\t\ta\t${T}\t${T + 5}\tOK\t \n`,
  `start,end\n${T},${T + 1}.5\n`,
  'date,time,Latency (µs),ok\n2025-03-14,10:00:00,15,yes\n',
  'start;duration\n03/04/2025 10:00:00,12 AM;1,5 ms\n14/03/2025 10:00:00;2s\n',
  'start|duration_ms\n14/Mar/2025:03:00:00.12 -0700|5\nFri, March 14, 2025 10:00:00.12 +01:00|5\n',
];
const PROFILES = [
  `# cmdline : perf record -g
java 40/41 [001] 100.000250: 250000 cpu-clock:u:
\tffffffff81000010 do_syscall_64+0x1f ([kernel.kallsyms])
\t    7f0000001000 Lapp/Shop;::read->Lapp/Shop;::total (/tmp/perf-40.map)
\t    7f0000002000 A::f<int>(long) (/lib/libjvm.so (deleted))
\t               0 [unknown] ([unknown])

VM Thread 42 100.5: page-faults: 7f0000002000 memset+0x10 (/lib/libc.so.6)
`,
  'main;app/Shop.read_[j];inlined_[i];vfs_read_[k] 12\nmain;a b 1.5\n',
];

const segmentOf = (recording) => path.join(recording.write({ dur: SECOND }), '000001.stall');
const contentsOf = (file) => output('zstd', ['-dc', file], { encoding: 'buffer' });
const segments = () => [everyRow(), new Recording()].map(segmentOf);

function usdtNote(...texts) {
  const body = Buffer.concat([Buffer.alloc(24, 1), Buffer.from(`${texts.join('\0')}\0`)]);
  const header = Buffer.from(Uint32Array.of(8, body.length, 3).buffer);
  return Buffer.concat([header, Buffer.from('stapsdt\0'), body, Buffer.alloc(-body.length & 3)]);
}

function library() {
  const file = path.join(scratch(), 'libnet.so');
  const input = 'int getaddrinfo(int); int Java_lookup(int n) { return 3 * getaddrinfo(n); }';
  output('cc', ['-xc', '-', '-Os', '-fPIC', '-shared', '-nostdlib', '-s', '-Wl,-z,noseparate-code,-z,norelro', '-o', file], { input });
  return fs.readFileSync(file);
}

/** As tests/fuzz/record/frames.c reads it. `marks` are 3 for a whole frame that was read, and 7 for one that was written. */
function frame(framing, marks, type, flags, stream, text) {
  return Buffer.concat([Buffer.of(0, 8 + framing, marks, type, flags, stream, text.length, 0, 5, text.length), Buffer.from(text, 'latin1')]);
}

const TRACEPARENT = `00-${'1a'.repeat(16)}-${'2b'.repeat(8)}-01`;
const FRAMES = [
  [frame(1, 3, 1, 4, 1, `\x83\x86\x44\x07/a.B/Do\x5f\x10application/grpc\x40\x0btraceparent\x37${TRACEPARENT}`), frame(1, 3, 0, 1, 1, '\0\0\0\0\x01a'), frame(1, 7, 1, 5, 1, '')],
  [frame(1, 11, 1, 0x29, 3, '\x01\0\0\0\0\0\x82\x86\0'), frame(1, 3, 9, 4, 3, '\xbe'), frame(1, 7, 3, 0, 3, ''), frame(5, 0, 2, 0, 0, '')],
  [frame(2, 3, 0, 0, 0, '\0\0\0\x07\0\0\0\x04'), frame(2, 7, 0, 0, 0, '\0\0\0\x07'), frame(0, 3, 0, 0, 0, 'ab'), frame(0, 7, 0, 0, 0, 'c')],
  [Buffer.from(`GET /cart/7/a?b HTTP/1.1\r\ntraceparent: ${TRACEPARENT}\r\n\r\n`)],
].map((parts) => Buffer.concat(parts));

export const SEEDS = {
  frames: () => FRAMES,
  access_log: () => [
    '%h %t &quot;%r&quot; %s %D %{Referer}i\n::1 [14/Mar/2025:10:00:00 +0000] "GET /a?b HTTP/1.1" 200 45 -\n',
    "'$msec ${uri}$args ' '$upstream_addr $status $request_time';\n1741946400.125 /a a, b 200 0.012\n",
    '[%START_TIME(%s)%] %REQ(:PATH):9% %DURATION%\n[1741946400] /a 12\n',
  ],
  segment: () => segments().flatMap((file) => [contentsOf(file), fs.readFileSync(file)]),
  import: () => segments().map(contentsOf),
  reports: () => [everyRow().script({ dur: SECOND })],
  log: () => LOGS,
  profile: () => PROFILES,
  text_input: () => [...PROFILES, ...LOGS],
  values: () => ['p99.9>+5ms', 'p50>10%', 'major_fault>0', 'safepoint>1h30m', '1.5 GiB', '-90s', 'p99', '14:03:05.12+01:00', '2025-03-01T14:03:05Z', '+05:30'],
  spec: () => [
    'syscall:write if (arg1 == 2 || !int(arg3) & 0x10 > -1) and dur >= 5ms show str(arg2, ret), ret',
    'usdt:hotspot:gc__begin if not str(arg1) == "a\\n*" or str(arg2,arg3) contains \'b\' count',
    'func:/a/b.so:A::f(int, long) count arg1',
    "func:stdc++:'operator new' if arg1 > 1M show arg1",
  ],
  sql: () => ["SELECT `a`, \"b\", E'c\\'', x'1F', -1.5e-3, $1, $t$ d $t$ /* e /* f */ */ -- g\n# h\n/*! 'i' */", "a = 'b''c\\' AND 0x1f"],
  perf_map: () => ['1000 20 a\n0x1010 40 b c\r\n\f1000 20 a\n0x1010 40 b c\r\n2000 8 d\n\f\ufeff1008 4 e'],
  usdt: () => [Buffer.concat([usdtNote('hotspot', 'gc__begin', '-4@%esi 8f@[sp, 16]'), usdtNote('hotspot', 'gc__begin', '8@-80(%rbx)')])],
  call_sites: () => [library(), Buffer.from('554889e5e800000000ff2510000000c3', 'hex')],
  unwind: () => [Buffer.alloc(1), Buffer.alloc(64)],
};
