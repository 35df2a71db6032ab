// The cross-built recorder in an emulated arm64 guest.
import path from 'node:path';
import { JDK_LIBRARIES, bootGuest, inGuest, unpacked, whyNoGuest } from './guest.js';
import { build, onlyFull, output, root, run } from './run.js';

const COMPILER = 'aarch64-linux-gnu-gcc';
const LIBRARIES = [
  ...['libc6-dev', 'linux-libc-dev', 'libbpf-dev', 'libelf-dev', 'libdw-dev', 'libzstd-dev', 'zlib1g-dev'],
  ...['liblzma-dev', 'libbz2-dev', 'libiberty-dev', 'libxxhash-dev', 'libpfm4-dev', 'libnghttp2-dev'],
];
const sysroot = () => unpacked('arm64', 'libraries', LIBRARIES);
const SUITES = { 8: 'sid', 11: 'sid', 17: undefined, 21: 'trixie', 25: 'trixie', 27: 'sid' };
const jre = (release) => unpacked('arm64', `jre-${release}`, [`openjdk-${release}-jre-headless`, ...JDK_LIBRARIES], SUITES[release]);
export const RELEASES = Object.keys(SUITES).map(Number);
export const whyNoJava = (release) => skip || (!jre(release) && `needs Debian's JDK ${release} for arm64, which apt-get could not download`);

export const skip =
  onlyFull ||
  (run('sh', ['-c', `command -v ${COMPILER}`]).status !== 0 && `needs ${COMPILER}`) ||
  whyNoGuest({ arch: 'arm64' }) ||
  (!sysroot() && "needs Debian's packages for arm64, which apt-get could not download");

let programs;
function crossBuild() {
  const folder = path.join(build, 'arm64');
  const files = { stallrec: 'stallrec-static', loops: 'tests/workloads/loops', storm: 'tests/workloads/storm' };
  const built = Object.entries(files).map(([name, file]) => [name, path.join(folder, file)]);
  const targets = built.map(([, file]) => file);
  output(path.join(root, 'tests/guest/build-arm64.sh'), [sysroot(), folder, ...targets], { timeout: 900_000 });
  return Object.fromEntries(built);
}

// Records the steps of a workload into NAME, with its answers in NAME.json.
const RECORD_STEP = `
record_step() {
    name=$1 step=$2 options=$3
    shift 3
    mkfifo /tmp/$name
    "$@" </tmp/$name >$name.json 2>$name.err &
    workload=$!
    exec 3>/tmp/$name
    await() { until [ "$(grep -c "$2" $1)" -ge $3 ]; do kill -0 $4 || { cat $name.*; exit 1; }; sleep 0.2; done; }
    : >$name.log
    await $name.json '^{' 1 $workload
    stallrec -p $workload -o $name $options 2>$name.log 3>&- &
    recorder=$!
    await $name.log '^stallrec: recording' 1 $recorder
    echo "$step" >&3
    await $name.json '^{' $((1 + $(echo "$step" | wc -l))) $workload
    kill -TERM $recorder
    wait $recorder
    exec 3>&-
    wait $workload
}`;

/** With `release`, the script's $java runs that JDK, with the workloads' classes. */
export function boot(script, { release, ...options } = {}) {
  const withJava = release ? `
    for name in etc usr; do ln -sfn ${inGuest(jre(release))}/$name /$name; done
    ln -sfn /usr/${SUITES[release] ? '' : '../'}lib /lib
    java="$(find /usr/lib/jvm/java-${release}-* -name java -type f) -cp ${inGuest(path.join(build, 'tests/workloads/classes'))}"` : '';
  programs ??= crossBuild();
  const guest = bootGuest(`${RECORD_STEP}${withJava}\n${script}`, { arch: 'arm64', programs, hostRoot: Boolean(release), ...options });
  return (name) => ({
    recording: guest.file(name),
    get truth() { return JSON.parse(guest.text(`${name}.json`).trim().split('\n').at(-1)); },
    get printed() { return guest.text(`${name}.err`); },
  });
}
