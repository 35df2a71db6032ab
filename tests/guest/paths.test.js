// Requests' paths on Debian's Linux 6.1, whose programs for sockets and waits differ from later ones.
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { withCpuPriority } from '../lib/cgroup.js';
import { bootGuest, whyNoGuest } from '../lib/guest.js';
import { findJdk } from '../lib/jdks.js';
import { build, onlyFull, root, scratch, stallrec, view } from '../lib/run.js';
import { assertPaths } from '../lib/score_paths.js';

/** Emulation is slow, so there are few requests, and the roots are long enough to count as slow. The guest has no disk. */
const SETUP = { release: 17, server: 'platform threads', load: 0.15, rate: 20, stretch: 4, gap: { least: 0.3, spread: 0.05 }, roots: ['backOff', 'signReceipt', 'askBank', 'trimCache'] };
const jdk = findJdk(SETUP.release);
const whyNot = onlyFull || (process.arch !== 'x64' && 'needs an x86-64 host') || (!jdk && `needs JDK ${SETUP.release}`) || whyNoGuest();

test('requests are followed to their roots (Linux 6.1)', { skip: whyNot }, async (t) => {
  const guest = bootGuest(`
    for name in proc sys dev; do mount --rbind /$name /host/$name; done
    mount --bind /outbox /host/mnt
    mount --bind /bin/stallrec '/host${fs.realpathSync(stallrec)}'
    PATH=/usr/bin:/bin TEST_TMPDIR=/mnt BUILD='${build}' JAVA_HOME='${jdk.home}' chroot /host \\
      '${process.execPath}' '${path.join(root, 'tests/tools/record_paths.js')}' /mnt/kept '${JSON.stringify(SETUP)}'`, { hostRoot: true, mebibytes: 3072, cpus: 2, seconds: 1200, launcher: withCpuPriority([]) });
  const input = path.join(scratch(), 'run.db');
  view('import', guest.file('kept/run'), '-o', input);
  await assertPaths(t, input, JSON.parse(guest.text('kept/truth.json')));
});
