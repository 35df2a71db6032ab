// Java Flight Recorder as a second opinion on CPU profiles.
import path from 'node:path';
import { output } from './run.js';

const DEPTH = 2048;

/** JVM flags that sample into `file`. Inlining is then known at any instruction, to both tools. */
export const jfrFlags = (file) => [
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:+DebugNonSafepoints',
  `-XX:FlightRecorderOptions=stackdepth=${DEPTH}`,
  `-XX:StartFlightRecording=settings=profile,dumponexit=true,filename=${file}`,
];

/**
 * Each sample as { second, methods }: the second of the day in UTC, and its methods, leaf first.
 * They are read as text, since as JSON they would take hundreds of megabytes.
 */
export function jfrSamples(jdk, file) {
  const args = ['print', '--events', 'jdk.ExecutionSample', '--stack-depth', DEPTH, file];
  const text = output(path.join(jdk.home, 'bin/jfr'), args, { env: { TZ: 'UTC' } });
  return text.split('jdk.ExecutionSample {').slice(1).map((event) => ({
    second: Date.parse(`1970-01-01T${event.match(/startTime = ([\d:]+)/)[1]}Z`) / 1000,
    methods: Array.from(event.matchAll(/^ {4}(\S+?)\(/gm), (match) => match[1]),
  }));
}

/** Whether JFR hides this method, or names it differently in each run. */
export const isHidden = (method) =>
  /\$\$Lambda|^java\.lang\.invoke\.|^java\.lang\.Thread\.runWith$/.test(method);
