// Boots Debian's kernels under QEMU, with software emulation and no network, to run the recorder
// where this machine cannot: on older kernels, on arm64, with a PMU, with fragmented memory.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { cache } from './jdks.js';
import { output, root, run, scratch, stallrecStatic } from './run.js';

const MACHINES = {
  amd64: { qemu: 'qemu-system-x86_64', flags: ['-cpu', 'qemu64'], console: 'ttyS0' },
  arm64: {
    qemu: 'qemu-system-aarch64',
    flags: ['-M', 'virt', '-cpu', 'max,pauth-impdef=on'],
    console: 'ttyAMA0',
  },
};

/** Debian's metapackage of each kernel, without the architecture. 5.10 is Debian 11's. */
const KERNELS = { 6.1: 'linux-image', 6.12: 'linux-image-6.12', '5.10': 'linux-image' };

export const JDK_LIBRARIES = ['libc6', 'libstdc++6', 'libgcc-s1', 'zlib1g'];

const DOWNLOAD_MS = 600_000;
const hasCommand = (name) => run('sh', ['-c', `command -v ${name}`]).status === 0;

/**
 * The folder in the test cache where these packages are unpacked, or undefined if they cannot be
 * had. `name` stands for this list of packages: nothing is downloaded if its folder exists.
 * `suite` is another release of Debian than this machine's.
 */
export function unpacked(arch, name, packages, suite = '') {
  const folder = path.join(cache, 'guests', `${name}-${arch}`);
  if (!fs.existsSync(folder)) {
    run(path.join(root, 'tests/guest/unpack.sh'), [arch, folder, ...packages], { timeout: DOWNLOAD_MS, env: { ...process.env, SUITE: suite } });
  }
  return fs.existsSync(folder) ? folder : undefined;
}

const kernelFolder = (arch, kernel) => unpacked(arch, `kernel-${kernel}`, [`${KERNELS[kernel]}-${arch}`], kernel === '5.10' ? 'bullseye' : '');
const busyboxFolder = (arch) => unpacked(arch, 'busybox', ['busybox-static']);

function isDebian12() {
  const release = fs.existsSync('/etc/os-release') ? fs.readFileSync('/etc/os-release', 'utf8') : '';
  return /^VERSION_CODENAME=bookworm$/m.test(release);
}

/** Why this guest cannot be booted, or false. Downloads its kernel on first use. */
export function whyNoGuest({ arch = 'amd64', kernel = '6.1' } = {}) {
  const missing = [MACHINES[arch].qemu, 'cpio'].find((name) => !hasCommand(name));
  if (missing) return `needs ${missing}`;
  const wanted = `needs Debian's Linux ${kernel} for ${arch}`;
  if (!isDebian12()) return `${wanted}, which only Debian 12's package sources have`;
  return !(kernelFolder(arch, kernel) && busyboxFolder(arch)) && `${wanted}, which apt-get could not download`;
}

/** Where a guest booted with `hostRoot` sees a file of the host. */
export const inGuest = (file) => path.join('/host', fs.realpathSync(file));

function makeInitramfs(arch, kernel, script, programs) {
  const tree = scratch();
  const busybox = path.join(busyboxFolder(arch), 'bin/busybox');
  fs.mkdirSync(path.join(tree, 'bin'));
  const load_modules = path.join(root, 'tests/guest/load_modules.sh');
  for (const [name, file] of Object.entries({ busybox, load_modules, ...programs })) {
    fs.copyFileSync(file, path.join(tree, 'bin', name));
  }
  fs.cpSync(path.join(kernelFolder(arch, kernel), 'modules'), path.join(tree, 'modules'), { recursive: true });
  fs.copyFileSync(path.join(root, 'tests/guest/init.sh'), path.join(tree, 'init'));
  fs.writeFileSync(path.join(tree, 'script.sh'), script);
  const archive = path.join(scratch(), 'initramfs');
  output('sh', ['-c', 'find . | cpio -o -H newc -R 0:0 --quiet >"$0"', archive], { cwd: tree });
  return archive;
}

const share = (tag, folder, options) => [
  '-virtfs',
  `local,path=${folder},mount_tag=${tag},security_model=none,multidevs=remap${options}`,
];

/** QEMU's arguments, but for the processor. `locate` gives a file's path as QEMU sees it. */
function qemuArguments(script, options, { outbox, locate = (file) => file }) {
  const { arch = 'amd64', kernel = '6.1', programs = {}, hostRoot = false } = options;
  const { mebibytes = 768, cpus = 1, kernelArgs = '', qemuArgs = [] } = options;
  return [
    ...['-m', mebibytes, '-smp', cpus],
    ...['-nodefaults', '-nic', 'none', '-display', 'none', '-serial', 'stdio', '-no-reboot'],
    ...['-kernel', locate(path.join(kernelFolder(arch, kernel), 'vmlinuz'))],
    ...['-initrd', locate(makeInitramfs(arch, kernel, script, { stallrec: stallrecStatic, ...programs }))],
    ...['-append', `console=${MACHINES[arch].console} quiet panic=-1 mitigations=off ${kernelArgs}`],
    ...share('outbox', outbox, ''),
    ...(hostRoot ? share('host', locate('/'), ',readonly=on') : []),
    ...qemuArgs,
  ];
}

/**
 * Boots a guest and runs `script` in it with `sh -e`, which must succeed within `seconds`.
 * `programs` maps names on the guest's PATH to files; `stallrec` is the static recorder unless it
 * is named there. With `hostRoot`, the host's files are read-only below /host, and its dynamically
 * linked programs run. `launcher` is a command line that runs QEMU's.
 * Gives { console, file(name), text(name) }, for what the script left in its working folder.
 */
export function bootGuest(script, options = {}) {
  const { arch = 'amd64', seconds = 600, launcher = [], processor = MACHINES[arch].flags } = options;
  const outbox = scratch();
  const result = run('timeout', [
    ...['--foreground', '--signal=KILL', seconds, ...launcher, MACHINES[arch].qemu, ...processor, '-accel', 'tcg'],
    ...qemuArguments(script, options, { outbox }),
  ], { timeout: undefined });

  const printed = result.stdout.replaceAll('\r', '') + result.stderr;
  const file = (name) => path.join(outbox, name);
  const text = (name) => fs.readFileSync(file(name), 'utf8');
  assert.ok(fs.existsSync(file('status')), `the guest crashed, or ran for over ${seconds} s:\n${printed}`);
  assert.equal(text('status'), '0\n', `the guest's script failed:\n${printed}`);
  return { console: printed, file, text };
}

/**
 * As bootGuest(), but under a real hypervisor: KVM, in an outer guest whose emulated processor has
 * AMD's extensions for it. `beside` is a script that runs there meanwhile, on the same CPU. Files
 * that the inner guest writes to /outbox are in its working folder.
 */
export function bootUnderHypervisor(script, beside, options) {
  const words = qemuArguments(script, options, { outbox: '/tmp/outbox', locate: inGuest });
  const qemu = output('sh', ['-c', `command -v ${MACHINES.amd64.qemu}`]).trim();
  return bootGuest(`
    load_modules irqbypass ccp kvm kvm-amd
    mkdir /tmp/outbox
    (cd /tmp/outbox; ${beside}) &
    ${qemu} -cpu host -accel kvm ${words.map((word) => `'${word}'`).join(' ')}
    cp -r /tmp/outbox/. .
    exit "$(cat status)"`, { hostRoot: true, mebibytes: 1536, seconds: options.seconds, processor: ['-cpu', 'qemu64,+svm,+npt'] });
}
