// The readers of load-test logs, through tests/tools/read_log.c.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { gatlingLog } from '../lib/gatling.js';
import { assertRefused, full, output, root, run, scratch, tool } from '../lib/run.js';

const folder = scratch();
const data = path.join(root, '../shared/data');
const needsData = { skip: !fs.existsSync(data) && 'needs ../shared/data' };

function save(content) {
  const file = path.join(folder, 'test.log');
  fs.writeFileSync(file, content);
  return file;
}

/** Gives the facts, with `rows` of [ts, dur, label, ok, connect_dur]. */
function parse(printed) {
  const rows = printed.trim().split('\n').map((line) => JSON.parse(line));
  return { ...rows.pop(), rows };
}
const readFile = (file, ...options) => parse(output(tool('read_log'), [file, ...options]));
const read = (content, ...options) => readFile(save(content), ...options);
const refuses = (content, pattern, ...options) => assertRefused(run(tool('read_log'), [save(content), ...options]), pattern);
const lines = (...each) => each.flat().map((line) => `${line}\n`).join('');

// 2025-03-14 10:00:00 UTC
const T = 1741946400000;
const ns = (ms) => `${ms}000000`;
const REQUESTS = [[T + 125, 12, 'Café & co', true], [T + 1250, 1250, 'pay', false], [T + 2375, 3, 'list', true]];
const ROWS = REQUESTS.map(([ts, dur, label, ok]) => [ns(ts), dur * 1e6, label, Number(ok), 0]);
const iso = (ms) => new Date(ms).toISOString();

const HEADER = ['timeStamp', 'elapsed', 'label', 'responseCode', 'responseMessage', 'threadName', 'dataType', 'success', 'bytes'];
const TABLE = [HEADER, ...REQUESTS.map(([ts, dur, label, ok]) => [ts, dur, label, 200, 'OK', 'Group 1-1', 'text', ok, 512])];
const csv = (table, separator = ',') => lines(table.map((row) => row.join(separator)));
const JTL = csv(TABLE);

const XML_START = '<?xml version="1.0" encoding="UTF-8"?>\n<testResults version="1.2">\n';
const XML_SAMPLES = lines(REQUESTS.map(([ts, dur, label, ok]) =>
  `<httpSample t="${dur}" lt="1" ts="${ts}" s="${ok}" lb="${label.replace('&', '&amp;')}">
     <httpSample t="1" ts="${ts}" s="true" lb="child"/><responseData>&#0;&#x1b;&#xd83d;\x01\uffff</responseData>
   </httpSample>`));
const XML = `${XML_START}${XML_SAMPLES}</testResults>\n`;

const k6Points = (tagged) => REQUESTS.flatMap(([ts, dur, name, ok]) =>
  Object.entries({ http_reqs: 1, http_req_duration: dur, http_req_duration_own: 7, http_req_failed: Number(!ok) })
    .map(([metric, value]) => ({ metric, ts, value, tags: { name, status: '200', expected_response: tagged ? `${ok}` : undefined } })));
const k6Csv = (time, tagged = true) => csv([
  ['metric_name', 'timestamp', 'metric_value', 'expected_response', 'name', 'status'],
  ...k6Points(tagged).map(({ metric, ts, value, tags }) => [metric, time(ts), value.toFixed(6), tags.expected_response, tags.name, 200]),
]);
const k6Json = (tagged, order = (point) => point) => lines(
  '{"type":"Metric","data":{"name":"http_req_duration","thresholds":[],"submetrics":null},"metric":"http_req_duration"}',
  k6Points(tagged).map(({ metric, ts, value, tags }) =>
    JSON.stringify(order({ metric, type: 'Point', data: { time: iso(ts), value, tags } })).replace('&', '\\u0026')));

const SAMPLES = [
  ['JMeter CSV', 'start?', JTL],
  ['JMeter XML', 'start?', XML],
  ['k6 CSV', 'end', k6Csv(String)],
  ['k6 CSV', 'end', k6Csv(iso, false)],
  ['k6 JSON', 'end', k6Json(true)],
  ['k6 JSON', 'end', k6Json(false, ({ metric, ...rest }) => ({ ...rest, metric }))],
  ['vegeta CSV', 'start', csv(REQUESTS.map(([ts, dur, label, ok]) => [ns(ts), ok ? 302 : 0, ns(dur), 0, 9, '', 'Ym9keQ==', label, 1]))],
  ['vegeta JSON', 'start', lines(REQUESTS.map(([ts, dur, attack, ok]) =>
    JSON.stringify({ attack, code: ok ? 200 : 503, timestamp: iso(ts), latency: dur * 1e6, bytes_in: 9, headers: { url: ['x'] } })))],
  ['Gatling', 'start', lines(`RUN\tShop\tshop\t${T}\t \t3.9.5`, REQUESTS.map(([ts, dur, label, ok]) =>
    `REQUEST\t\t${label}\t${ts}\t${ts + dur}\t${ok ? 'OK' : 'KO'}\t `))],
  ['plain CSV', 'start', csv([['start', 'duration_ms', 'name', 'ok'], ...REQUESTS])],
];

test('every row of expected.tsv holds, and files without durations are refused', needsData, () => {
  const expected = fs.readFileSync(path.join(data, 'expected.tsv'), 'utf8').trim().split('\n').slice(1);
  assert.ok(expected.length >= 22);
  for (const [name, ...figures] of expected.map((line) => line.split('\t'))) {
    const file = path.join(data, name);
    if (figures[2] === 'NA') {
      assertRefused(run(tool('read_log'), [file]), /line \d+: this JMeter log has no durations/);
      continue;
    }
    const { rows } = readFile(file, 'keep-undated');
    const sorted = rows.map((row) => row[1] / 1e6).sort((a, b) => a - b);
    const percentiles = [50, 95, 99, 100].map((p) => sorted[Math.ceil((p * rows.length) / 100) - 1]);
    assert.deepEqual([rows.length, rows.filter((row) => row[3] === 0).length, ...percentiles], figures.map(Number), name);
  }
});

test("a real binary log of Gatling's is read to its last byte", needsData, () => {
  const { rows, note } = readFile(path.join(data, 'taurus/gatling-3.14-binary.log'));
  assert.deepEqual([rows[0], rows[3][2], note], [[ns(0x198dff0abd4 + 0x249), (0x36b - 0x249) * 1e6, 'request_0', 1, 0], 'request_0 Redirect 1', null]);
});

test("Gatling's binary log: any script, appended runs, and a cut or a damaged record", () => {
  const log = gatlingLog(T, [...REQUESTS, [T + 3000, null, 'unasked', true]]);
  assert.deepEqual(read(log).rows, ROWS);
  assert.deepEqual(read(gzipSync(Buffer.concat([log, log]))).rows, [...ROWS, ...ROWS]);
  assert.equal(read(gatlingLog(T, [[T, 1, '支払い 🛒', true]])).rows[0][2], '支払い 🛒');
  assert.equal(read(gatlingLog(T, Array(5000).fill(REQUESTS).flat())).rows.length, 15000);
  const cut = read(gatlingLog(T, REQUESTS).subarray(0, -3));
  assert.deepEqual(cut.rows, ROWS.slice(0, 2));
  assert.match(cut.note, /cut short, so its last record, at byte \d+, was left out/);
  const empty = gatlingLog(T, []);
  refuses(Buffer.concat([empty, Buffer.of(9)]), RegExp(`test.log: the record at byte ${empty.length}: there is no kind of record 9`));
  refuses(Buffer.concat([empty, Buffer.of(4, 255, 255, 0, 0)]), /refers to text -65536, which it lacks/);
  refuses(empty, /holds no requests/);
});

test('hey and oha write seconds since their start, and leave out what got no reply', () => {
  const logs = {
    'hey CSV': lines('response-time,DNS+dialup,DNS,Request-write,Response-delay,Response-read,status-code,offset',
      '0.0120,0.0020,0.0000,0.0001,0.0090,0.0001,200,0.0005', '1.2500,0.0000,0.0000,0.0001,1.2490,0.0001,503,1.2500'),
    'oha CSV': lines('request-start,DNS,DNS+dialup,Response-delay,request-duration,bytes,status', '0.0005,0.0001,0.002,0.011,0.012,5,200', '1.25,0,0,1.249,1.25,5,503'),
  };
  for (const [name, text] of Object.entries(logs)) {
    const { format, rows, note } = read(text);
    assert.deepEqual([format, BigInt(rows[1][0]) - BigInt(rows[0][0]), ...rows.map((row) => row.slice(1))], [name, 1_249_500_000n, [12e6, null, 1, 2e6], [1250e6, null, 0, 0]]);
    assert.match(note, /no rows for requests that timed out/);
  }
});

test('rows of JMeter that add up other rows are no requests, unless those are missing', () => {
  const row = (ts, dur, label, thread = 1) => [T + ts, dur, label, 200, /^[A-Z]/.test(label) ? 'Number of samples in transaction : 2' : 'OK', `Group 1-${thread}`, '', true, 9];
  const labels = (...rows) => {
    const [named, bare] = [[HEADER, ...rows], rows].map((table) => read(csv(table)).rows.map((each) => each[2]).join());
    assert.equal(bare, named);
    return named;
  };
  assert.equal(labels(row(0, 10, 'a'), row(10, 10, 'b'), row(1, 30, 'x', 2), row(0, 20, 'Inner'), row(0, 20, 'Outer'), row(20, 5, 'c')), 'a,b,x,c');
  assert.equal(labels(row(10, 10, 'a'), row(20, 10, 'b'), row(21, 20, 'Ends')), 'a,b', 'where times mark ends');
  assert.equal(labels(row(0, 20, 'Parent'), row(0, 10, 'a'), row(10, 10, 'b')), 'a,b');
  assert.equal(labels(row(0, 20, 'home'), row(0, 10, 'home-0'), row(10, 10, 'home-1')), 'home-0,home-1');
  assert.equal(labels(row(0, 5, 'a'), row(5, 20, 'Alone'), row(25, 5, 'b'), row(6, 5, 'x', 2), row(30, 20, 'Alone')), 'a,Alone,b,x,Alone');
  const xml = `${XML_START}<httpSample t="10" ts="${T}" lb="a" tn="1"/><sample t="10" ts="${T}" lb="T" tn="1" rm="Number of samples in transaction : 1"/></testResults>`;
  assert.deepEqual(read(xml).rows.map((each) => each[2]), ['a']);
  assert.match(read(xml).note, /left out \(1 of them\)/);
});

test('a header is never taken for a title, and nginx writes seconds', () => {
  const sums = `${T / 1000},50,,Aggregated,400.0,0.0,120`;
  refuses(lines('Timestamp,User Count,Type,Name,Requests/s,Failures/s,50%', sums), /Locust/);
  refuses(lines('start,duration', '#####,7', `${T},5`), /line 2: '#####' is not a date/);
  refuses(lines('Timestamp,Users,Type,Name,Rate,Errors,50%', sums), /line 2: the header above this row names no time and duration/);
  const first = (header, value, ...options) => read(lines(header, `${T / 1000}.125,1`, `${T / 1000}.250,${value}`), ...options).rows[1][1] / 1e6;
  assert.deepEqual(
    [first('time,request_time', '0.012'), first('msec,$request_time', '1.250'), first('time,request_time', '12'), first('time,request_time_ms', '0.5')],
    [12, 1250, 12, 0.5],
  );
});

test('each format gives the same requests, in any encoding, gzipped, or appended to itself', () => {
  const forms = {
    asIs: (text) => text,
    windows: (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
    oldMac: (text) => text.replaceAll('\n', '\r'),
    noLastLineEnd: (text) => text.trimEnd(),
    latin1: (text) => Buffer.from(text, 'latin1'),
    utf16: (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
    utf16BigEndian: (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    utf16WithoutMark: (text) => Buffer.from(text, 'utf16le'),
    gzipEmptyMember: (text) => Buffer.concat([gzipSync(text), gzipSync('')]),
    gzipMembers: (text) => Buffer.concat([gzipSync(text.slice(0, 30)), gzipSync(text.slice(30)), Buffer.alloc(9)]),
  };
  for (const [format, stamp, text] of SAMPLES) {
    for (const [name, form] of Object.entries(forms)) {
      const log = read(form(text));
      assert.deepEqual([log.format, log.stamp, log.rows, log.note], [format, stamp, ROWS, null], `${format}, ${name}`);
    }
    // Large enough to cross the blocks in which a file is read.
    const many = read(gzipSync(forms.utf16(`\ufeff${text}`.repeat(700).slice(1))));
    assert.deepEqual(many.rows, Array(700).fill(ROWS).flat(), format);
  }
});

test('a label in UTF-8 or Windows-1252 is read however late it comes', () => {
  const ascii = lines('start,duration_ms,label', Array(5000).fill(`${T},5,list`));
  const label = 'Prix à l’unité: 5 €';
  for (const bytes of [Buffer.from(label), Buffer.from('Prix \xe0 l\x92unit\xe9: 5 \x80', 'latin1')]) {
    assert.equal(read(Buffer.concat([Buffer.from(`${ascii}${T},5,`), bytes, Buffer.from('\n')])).rows.at(-1)[2], label);
  }
  refuses(Buffer.from(`\ufeff${ascii}\udc00\n`, 'utf16le'), /starts as UTF-16, but does not go on so/, 'count');
});

test('tables as people and spreadsheets save them', () => {
  const quoted = TABLE.map((row) => row.map((cell) => `"${cell === 'OK' ? 'a, ""b""\n\n1,2' : cell}"`));
  const tables = [
    ...[';', '\t', '|', ' , '].map((separator) => csv(TABLE, separator)),
    `sep=~\n${csv(TABLE, '~')}`,
    csv(quoted),
    csv(TABLE.map((row) => [...row].reverse())),
    csv([HEADER.map((name) => name.toUpperCase()), ...TABLE.slice(1)]),
    `Load test, start time,,\nDate,2025-03-14\n\n${JTL.replaceAll('\n', '\n,,,\n\n')}`,
    csv(TABLE.slice(1)),
    csv(TABLE.slice(0, 2)) + csv([HEADER, ...TABLE.slice(2)].map((row) => [...row].reverse())),
    JTL.replace(',1250,', ',"1,250",').replace('true', 'TRUE'),
    csv(TABLE, ';').replace(';1250;', ';1.250;').replace('false', 'FALSCH'),
  ];
  for (const table of tables) assert.deepEqual(read(table).rows, ROWS, table);
  assert.equal(read(lines('timeStamp,elapsed,label,Connect', `${T},12,a,5`)).rows[0][4], 5e6);
  assert.deepEqual(read(lines(`${ns(T)},200,5,0,0,,,,0,GET,http://a/`)).rows[0][2], 'GET http://a/');
  assert.deepEqual(read(lines(`${ns(T)}.0,200.0,5.0,0.0,0.0,,,a`)).rows, [[ns(T), 5, 'a', 1, 0]]);
});

test('a plain CSV names its units in the header, in the values, or not at all', () => {
  const cases = [
    ['start,duration_ms', `${T},1.5`], ['Start;Latency (µs)', `${T};1500`], ['ts,elapsedSeconds', `${T / 1000},0.0015`],
    ['response_time[ns],start_ns', `1.5e6,${ns(T)}`], ['start,duration', `${T}000,1500us`], ['start;duration', `${T};1,5 ms`],
    ['start,end', `${T},${T + 1}.5`], ['date,time,ms', '2025-03-14,10:00:00,1.5'], ['start duration_us', `${T}  1500`],
    ['start,duration_ms', `${T},"1,5"`], ['', `${T},1.5ms`],
  ];
  for (const each of cases) {
    const { rows, note } = read(lines(each.filter(Boolean)));
    assert.deepEqual(rows, [[ns(T), 1.5e6, null, -1, 0]], each[0]);
    assert.doesNotMatch(note ?? '', /unit/);
  }
  const bare = lines('timestamp,duration', `${T},15`);
  assert.match(read(bare).note, /taken as milliseconds.*--log-unit/);
  assert.deepEqual([read(bare, 'us').rows[0][1], read(bare, 'us').note, read(bare).stamp], [15000, null, 'start?']);
  assert.equal(read(lines('end,duration_ms', `${T},15`)).stamp, 'end');
  assert.match(read(lines('start_s,duration_ms', '0.25,15')).note, /do not count from 1970/);
});

const dated = (...dates) => lines('start;duration_ms', dates.map((date) => `${date};5`));

test('dates, their zones and their resolution', () => {
  const zoned = ['2025-03-14T10:00:00.120Z', '2025-03-14 15:30:00,12+05:30', '14/Mar/2025:03:00:00.12 -0700', '2025-03-14 11:00:00.12 +0100 CET'];
  const local = ['2025/03/14 10:00:00.120', '14.03.2025 10:00:00.120', '3/14/25 10:00:00.12 AM', 'Fri, March 14, 2025 10:00:00.12', '20250314100000.12'];
  for (const date of [...zoned, ...local]) {
    const { rows, zone } = read(dated(date));
    assert.deepEqual([rows[0][0], zone], [ns(T + 120), Number(zoned.includes(date))], date);
  }
  assert.equal(read(dated('2024-02-29 12:00:00 AM')).rows[0][0], ns(Date.UTC(2024, 1, 29)));
  assert.equal(read(dated('2025-03-14T10:00:00Z', '2025-03-14T10:00:00.000001Z')).resolution, 1000);

  for (const time of [(ts) => Math.floor(ts / 1000), (ts) => iso(ts).replace(/\.\d+/, '')]) {
    const { resolution, note } = read(k6Csv(time));
    assert.equal(resolution, 1e9);
    assert.match(note, /whole seconds.*K6_CSV_TIME_FORMAT=unix_micro/);
  }
  for (const time of [(ts) => `${ts}000`, ns]) assert.deepEqual(read(k6Csv(time)).rows, ROWS);
});

test('the order of day and month comes from any row, or from the user', () => {
  const first = (...args) => read(...args).rows[0][0];
  const [march4, april3] = [ns(Date.UTC(2025, 2, 4, 10)), ns(Date.UTC(2025, 3, 3, 10))];
  const unclear = '03/04/2025 10:00:00';
  assert.equal(first(gzipSync(dated(unclear, '13/04/2025 10:00:00'))), april3);
  assert.equal(first(dated(unclear, '03/13/2025 10:00:00')), march4);
  assert.equal(first(dated(unclear), 'day-first'), april3);
  assert.equal(first(dated(unclear), 'month-first'), march4);
  assert.equal(read(dated('04/04/2025 10:00:00')).count, 1);
  refuses(dated('04/04/2025 10:00:00', unclear), /line 3: the date '03\/04\/2025 10:00:00' is ambiguous; give --log-dates/);
  refuses(dated('13/04/2025 10:00:00'), /line 2: .* no month 13/, 'month-first');
});

test('an impossible date is refused, or leaves its row without a time', () => {
  const text = dated('2025-02-29 10:00:00');
  refuses(text, /line 2: the date '2025-02-29 10:00:00' is impossible/);
  const { rows, note } = read(text, 'keep-undated');
  assert.deepEqual(rows, [[null, 5e6, null, -1, 0]]);
  assert.match(note, /line 2: .* is impossible/);
  refuses(dated('2025-25-03 10:00:00'), /there is no month 25/);
  for (const date of ['2025-03-45 10:00:00', '2025-03-14 10:00:75', '20251301T100000']) {
    refuses(dated(date), /line 2: the date .* is impossible/);
  }
});

test('wherever a file is cut, no request is changed without a note', () => {
  for (const [format, , text] of SAMPLES) {
    const twice = text + text;
    for (let size = twice.length - 1; size > twice.length - text.length / 2; size -= full ? 1 : 23) {
      const { rows, note } = read(twice.slice(0, size));
      const where = `${format} cut to ${size}: ${note}`;
      assert.ok(rows.length >= ROWS.length, where);
      // k6 may tell of a failure only in a later line.
      const kept = (each) => each.map((row) => row.slice(0, format.startsWith('k6') ? 3 : 4));
      assert.deepEqual(kept(rows), kept([...ROWS, ...ROWS].slice(0, rows.length)), where);
    }
  }
});

test('a last row that is cut short is left out and noted', () => {
  const steady = dated(...Array(12).fill(T)).replaceAll(';5', ';5.25');
  const cases = [
    [`${JTL}${T},12`, 3], [`${JTL}${T},12,li\n`, 3], [`${JTL}${T},12,list,500,"Two\nlines\n`, 3], [`${JTL}17419\n${JTL}`, 6],
    [`${steady}${T};5.2`, 12], [`${steady}174194`, 12], [k6Json(true) + k6Json(true).slice(0, 50), 3],
    [`${XML_START}${XML_SAMPLES}<httpSample t="1`, 3], [gzipSync(`${steady}${T};5.25`).subarray(0, -8), 12],
  ];
  for (const [content, count] of cases) {
    const log = read(content);
    assert.equal(log.count, count, content);
    assert.match(log.note, /cut short.*left out/);
  }
  // Nothing tells 12 from the start of 125.
  const unsure = read(`${dated(T)}${T};12`);
  assert.equal(unsure.count, 2);
  assert.match(unsure.note, /line 3 .* '12', may be cut short/);
  assert.equal(read(`${XML_START}${XML_SAMPLES}<sample t="1" ts="${T}">\n${XML}`).count, 7);
});

test('what cannot be read is refused with the file, the line and the cause', () => {
  const second = (row) => lines('start,duration_ms', row);
  const damaged = gzipSync(JTL);
  damaged[damaged.length - 6] ^= 1;
  const cases = [
    ['', /test\.log: it is empty/],
    ['Dear reader,\nthis is no log.\n', /test\.log: it is not a log of JMeter/],
    [lines('java;_start;main 1', 'java;_start;main;elapsed;read 2', 'java;_start;exit 3'), /it is not a log/],
    [csv([HEADER]), /holds no requests/],
    [lines('timestamp,bytes', `${T},5`), /line 1: this CSV has no durations/],
    [lines('label,duration', 'a,5'), /line 1: this CSV has no times/],
    [lines('metric_name,timestamp,metric_value', `vus,${T},1`), /no durations \(no http_req_duration/],
    ['{\n "metrics": {\n  "http_req_duration": {}}}', /k6's summary/],
    [Buffer.from('\xff\x93\xff\x81\x03\x01\x01\x06Result\x01\xff\x82\x00', 'latin1'), /gob.*vegeta encode/],
    ['PK\x03\x04\x14\x00', /spreadsheet/],
    [damaged, /gzip data is damaged/],
    ...[JTL, 'x', Buffer.concat([Buffer.alloc(5000), gzipSync(JTL)])].map((rest) =>
      [Buffer.concat([gzipSync(JTL), Buffer.from(rest)]), new RegExp(`other bytes follow the end of its gzip data, at byte ${gzipSync(JTL).length}\\b`)]),
    [JTL.replace(T + 125, '1.74195E+12'), /test\.log: line 2: .*1\.74195E\+12.* spreadsheet/],
    [second('3/14/2025 10:00,5'), /line 2: .* no time of day with seconds/],
    [second('45730.41667,5'), /line 2: .* no Unix time/],
    [second(`${T},-5`), /line 2: the duration '-5' is negative/],
    [second(`${T},${T}`), /line 2: .* more than a day/],
    [second(`${T},NaN`), /line 2: 'NaN' is not a duration/],
    [second(`${T},"1,250"`), /line 2: .* decimals or thousands/],
    [second(`${T},12,5`), /line 2: the row has 3 cells, but the header has 2/],
    [lines('start,end', `${T},${T - 1}`), /line 2: the request ends before it starts/],
    [`${XML_START}<a></b>\n`, /line 3: the XML is damaged/],
    [XML.replace('\n', '\n<!DOCTYPE testResults [<!ENTITY a "b">]>\n'), /line 2: it has a DOCTYPE/],
    [gzipSync(`${second('')}${'1'.repeat(65 << 20)}`, { level: 1 }), /line 3: the line is longer than 64/],
  ];
  for (const [content, pattern] of cases) refuses(content, pattern);

  const later = [
    [JTL.replace(',pay,', ',"pay,').trimEnd(), /line 3: a quote is never closed/],
    [`${XML_START}${XML_SAMPLES}<!--\n${XML_SAMPLES}`, /line 12: the XML is damaged/],
    [JTL.replace(/,pay.*/, ''), /line 3: the row has too few cells/],
    [dated(T, T / 1000), /line 3: .* not in the unit of the rows before it/],
    [lines('start;duration_ms', `${T};1.250`, `${T};12,5`), /line 3: .* another decimal mark/],
    [k6Json(true).replace('"value":1250', '"value" 1250'), /line 7: .* not one whole JSON object/],
  ];
  for (const [content, pattern] of later) refuses(content, pattern, 'count');
});

test('a long label is cut between characters, and noted', () => {
  const { rows, note } = read(lines('start,duration_ms,label', `${T},5,a${'é'.repeat(3000)}`));
  assert.equal(rows[0][2], `a${'é'.repeat(511)}`);
  assert.match(note, /labels were cut to 1,024 bytes/);
});

test('damaged files are read or refused, and nothing else', () => {
  let seed = 1;
  const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const bytes = Buffer.from('\0\n",;.\\<&{[e9-\xff', 'latin1');
  for (const [, , text] of SAMPLES) {
    for (let round = 0; round < (full ? 300 : 10); round++) {
      const content = Buffer.from(text);
      for (let edits = 1 + random(4); edits--;) content[random(content.length)] = bytes[random(bytes.length)];
      const result = run(tool('read_log'), [save(content), 'count']);
      if (result.status !== 0) assertRefused(result, /test\.log: /);
    }
  }
});
