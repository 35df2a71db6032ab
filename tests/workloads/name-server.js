// The name server of tests/lib/resolver.js, which says what it answers.
import dgram from 'node:dgram';

const [TYPE_A, TYPE_PTR, NO_SUCH_NAME, HEADER_SIZE] = [1, 12, 3, 12];

function decide(name, type) {
  const host = name.match(/^(\d+)\.1\.0\.127\.in-addr\.arpa$/)?.[1];
  if (host) {
    const labels = [`host-${host}`, 'test', ''];
    return { delay: Number(host), data: Buffer.from(labels.map((label) => String.fromCharCode(label.length) + label).join('')) };
  }
  if (type === TYPE_PTR || name.startsWith('missing.')) return { delay: 0, code: NO_SUCH_NAME };
  return { delay: Number(name.match(/^slow-(\d+)\./)?.[1] ?? 0), data: type === TYPE_A && Buffer.from([127, 0, 0, 2]) };
}

/** The reply to a query (RFC 1035), and how long to hold it back. */
function answer(query) {
  const labels = [];
  let at = HEADER_SIZE;
  for (; query[at]; at += query[at] + 1) labels.push(query.toString('latin1', at + 1, at + 1 + query[at]));
  const type = query.readUInt16BE(at + 1);
  const { delay, data, code = 0 } = decide(labels.join('.'), type);
  const header = [query[0], query[1], 0x85, 0x80 | code, 0, 1, 0, data ? 1 : 0, 0, 0, 0, 0];
  const record = data ? [0xc0, HEADER_SIZE, 0, type, 0, 1, 0, 0, 0, 0, 0, data.length, ...data] : [];
  return { delay, reply: Buffer.from([...header, ...query.subarray(HEADER_SIZE, at + 5), ...record]) };
}

const socket = dgram.createSocket('udp4');
socket.on('message', (query, { port, address }) => {
  const { delay, reply } = answer(query);
  // A timer can fire a millisecond early.
  setTimeout(() => socket.send(reply, port, address), delay && delay + 1);
});
socket.bind(53, '127.0.0.1', () => console.log('listening'));
