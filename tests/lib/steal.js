// The CPU time that a hypervisor takes from this machine, which no clock or probe in it can place.
import fs from 'node:fs';

function readTicks() {
  const [user, nice, system, , , irq, softirq, stolen] = fs.readFileSync('/proc/stat', 'utf8').match(/\d+/g).map(Number);
  return { stolen, wanted: user + nice + system + irq + softirq + stolen };
}

/** Gives a function for the stolen share of the CPU time that this machine has wanted since this call. */
export function watchSteal() {
  if (process.platform !== 'linux') return () => 0;
  const before = readTicks();
  return () => {
    const now = readTicks();
    return (now.stolen - before.stolen) / Math.max(now.wanted - before.wanted, 1);
  };
}
