// Node's own clients of HTTP/1, HTTP/2 and gRPC, under a load that does not wait for replies.
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import net from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { seeded } from './traffic.js';

const nowUs = () => (performance.timeOrigin + performance.now()) * 1000;

/** Runs one request, and gives it as service.js's client does. */
async function timed(path, send) {
  const start_us = nowUs();
  await send();
  return { path, start_us, dur: Math.round((nowUs() - start_us) * 1000) };
}

/** Gives a function from a path, and perhaps { headers, body }, to the request. `address` may have a `socketPath`. */
export function http1Client(t, { tls, ...address }, { keepAlive = true } = {}) {
  const library = tls ? https : http;
  const agent = new library.Agent({ keepAlive, rejectUnauthorized: false, noDelay: true });
  t.after(() => agent.destroy());
  return (path, { headers, body } = {}) => timed(path, async () => {
    const [reply] = await once(library.request({ host: '127.0.0.1', ...address, agent, path, headers, method: body ? 'POST' : 'GET' }).end(body), 'response');
    await once(reply.resume(), 'end');
  });
}

export function openHttp2(t, { port, tls }, options) {
  const session = http2.connect(`${tls ? 'https' : 'http'}://127.0.0.1:${port}`, { rejectUnauthorized: false, maxVersion: tls && `TLSv${tls}`, ...options });
  t.after(() => session.destroy());
  return session;
}

/** Likewise, on one connection. */
export function http2Client(t, address) {
  const session = openHttp2(t, address);
  return (path, { headers } = {}) => timed(path, () => once(session.request({ ':path': path, ...headers }).resume(), 'end'));
}

/** The gRPC method for a path: /cart/7 is a call of Cart, with that path as its message. */
export const grpcMethod = (path) => `/shop.v1.Store/${path[1].toUpperCase()}${path.split('/')[1].slice(1)}`;

export function grpcClient(t, address) {
  const session = openHttp2(t, address);
  return (path, { headers } = {}) => timed(path, () => {
    const stream = session.request({ ':method': 'POST', ':path': grpcMethod(path), 'content-type': 'application/grpc', te: 'trailers', ...headers });
    return once(stream.end(Buffer.concat([Buffer.of(0, 0, 0, 0, path.length), Buffer.from(path)])).resume(), 'end');
  });
}

/** Asks Wires.java for its 8 MB, and reads none of it for that long. */
export async function readSlowly(port, ms) {
  const socket = net.connect(port, '127.0.0.1').pause();
  socket.write('GET /blob HTTP/1.1\r\n\r\n');
  await pause(ms);
  while (socket.bytesRead < 8 << 20) await once(socket.resume(), 'data');
  socket.destroy();
}

export async function inTurn(count, request) {
  const requests = [];
  for (let number = 0; number < count; number++) requests.push(await request(number));
  return requests;
}

/** Starts `count` requests at random times, `rate` a second. `request` gets each one's number. */
export async function openLoad(count, rate, request, seed = 1) {
  const random = seeded(seed);
  const requests = [];
  for (let number = 0, due = performance.now(); number < count; number++) {
    due -= 1000 * Math.log(1 - random()) / rate;
    if (due > performance.now()) await pause(due - performance.now());
    requests.push(request(number));
  }
  return Promise.all(requests);
}

/** Runs a load, and gives its requests but those that this process was too late to time within 10%. */
export async function wellTimed(load) {
  const BEAT_US = 1000;
  const gaps = [];
  let last = nowUs();
  const beat = () => {
    const now = nowUs();
    if (now - last > 2 * BEAT_US) gaps.push({ from: last, to: now });
    last = now;
  };
  const timer = setInterval(beat, BEAT_US / 1000);
  const requests = await load().finally(() => clearInterval(timer));
  beat();
  const latenessAt = (us) => gaps.filter(({ from, to }) => from - BEAT_US <= us && us <= to + BEAT_US).reduce((sum, { from, to }) => sum + to - from - BEAT_US, 0);
  return requests.filter(({ start_us, dur }) => latenessAt(start_us) + latenessAt(start_us + dur / 1000) <= 0.1 * dur / 1000);
}

/** The paths of Store.java in a mix: one in 20 is an export, and one cart in 25 meets the fault. */
export const storePath = (number) => (number % 20 === 7 ? '/export' : number % 20 === 13 ? '/ping' : `/cart/${1001 + number}`);
