// Four users ask for each of ROUTES, an object of labels and URLs, LOOPS times.
/* global __ENV */
import { sleep } from 'k6';
import http from 'k6/http';

const THINK_SECONDS = 0.04;

export const options = {
  scenarios: { users: { executor: 'per-vu-iterations', vus: 4, iterations: Number(__ENV.LOOPS) } },
  insecureSkipTLSVerify: true,
  noConnectionReuse: __ENV.KEEP_ALIVE !== 'true',
};

export default function () {
  for (const [name, url] of Object.entries(JSON.parse(__ENV.ROUTES))) {
    sleep(Math.random() * THINK_SECONDS);
    http.get(url, { tags: { name } });
  }
}
