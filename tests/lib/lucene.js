// A real Lucene index behind a server: tests/workloads/lucene/Search.java.
import fs from 'node:fs';
import path from 'node:path';
import { unpacked, whyNotUnpacked } from './packages.js';
import { output, scratch } from './run.js';
import { classes, compile, startService } from './service.js';

const FLAGS = ['-XX:+UseSerialGC', '-Xms64m', '-Xmx64m', '-XX:+AlwaysPreTouch', '-XX:TieredStopAtLevel=1'];

export const whyNoLucene = () => whyNotUnpacked('lucene', ['liblucene8-java']);

function classPath(jdk) {
  const jars = unpacked('lucene', 'usr/share/java');
  const core = fs.readdirSync(jars).find((name) => name.startsWith('lucene-core-8'));
  return compile(jdk, 'lucene/Search.java', [classes, path.join(jars, core)]);
}

let index;

/** The folder of an index of 300 MB, none of which is in the page cache. */
function evictedIndex(jdk) {
  if (!index) {
    index = fs.realpathSync(scratch());
    output(jdk.java, ['-XX:+UseSerialGC', '-cp', classPath(jdk).join(':'), 'workloads.Search', index]);
  }
  for (const name of fs.readdirSync(index)) output('dd', [`if=${path.join(index, name)}`, 'iflag=nocache', 'count=0']);
  return index;
}

/** A service (see service.js) that has read its whole `index` once. */
export async function startSearch(t, jdk, server, launcher) {
  const folder = evictedIndex(jdk);
  const service = await startService(t, jdk, server, { application: 'Search', more: classPath(jdk), flags: FLAGS, launcher, loops: 2 });
  await service.step(`open ${folder}`);
  return { ...service, index: folder };
}
