package workloads;

import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;

/**
 * Calls through seven tiny methods, so that most samples fall in prologues, epilogues, adapters and
 * stubs. A stack has its rungs in order, or it is wrong. tests/lib/stacks.js has the flags that keep
 * them apart, and the third and fourth interpreted.
 */
public final class Ladder {
    private static final long CLIMB_NANOS = Long.getLong("climb.ms", 1500) * 1_000_000;
    private static final int ROUNDS = Integer.getInteger("rounds.per.yield", 1000);
    private static final int[] FROM = new int[100];
    private static final Rung[] RUNGS = {new A(), new B(), new C()};
    private static final int YIELD = -1;
    private static final int REST = -2;
    static Object sink;

    private interface Rung {
        long rung2(int x);
    }

    private static final class A implements Rung {
        public long rung2(int x) {
            return rung3(x) + 1;
        }
    }

    private static final class B implements Rung {
        public long rung2(int x) {
            return rung3(x) + 2;
        }
    }

    private static final class C implements Rung {
        public synchronized long rung2(int x) {
            return rung3(x) + 3;
        }
    }

    private Ladder() {}

    public static void main(String[] args) throws Exception {
        Map<String, Steps.Step> steps = new HashMap<>();
        steps.put("climb", Ladder::climb);
        steps.put("virtual", () -> {
            Runnable task = Ladder::climb;
            ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
        });
        Steps.serve(steps);
    }

    private static void climb() {
        for (long end = System.nanoTime() + CLIMB_NANOS; System.nanoTime() < end; ) {
            for (int i = 0; i < ROUNDS; i++) {
                rung1(RUNGS[i % RUNGS.length], i);
            }
            rung1(RUNGS[0], YIELD);
        }
        rung1(RUNGS[0], REST);
    }

    private static long rung1(Rung next, int x) {
        return next.rung2(x) + 1;
    }

    private static long rung3(int x) {
        return rung4(x) + 1;
    }

    private static long rung4(int x) {
        return rung5(x, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10) + 1;
    }

    /** Some of these arguments are on the stack. */
    private static long rung5(int x, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
        return rung6(x) + a + b + c + d + e + f + g + h + i + j;
    }

    private static long rung6(int x) {
        int[] copy = new int[x & 63];
        System.arraycopy(FROM, 0, copy, 0, copy.length);
        sink = copy;
        return rung7(x) + (x % 16 == 0 ? System.nanoTime() : 0);
    }

    private static long rung7(int x) {
        if (x == YIELD) {
            // A virtual thread goes on with most of its frames still in the heap.
            Thread.yield();
            for (int i = 0; i < 2 * ROUNDS; i++) {
                sink = FROM.clone();
            }
        } else if (x == REST) {
            rest();
        }
        return x;
    }

    private static void rest() {
        StringJoiner callers = new StringJoiner(" ", "callers: ", "");
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (!frame.getMethodName().equals("rest")) {
                callers.add(frame.getClassName() + "." + frame.getMethodName() + ":" + frame.getLineNumber());
            }
        }
        System.err.println(callers);
        try {
            Thread.sleep(300);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }
}
