package workloads;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** The step "spin" burns CPU in one method and sleeps in another, whose stack it prints first. */
public final class Spinner {
    private static final long SPIN_NS = 2_000_000_000L;
    private static final int LEAST_ROUNDS = 2000; // So that it is compiled on a slow machine too.
    private static volatile long sink;

    private Spinner() {}

    public static void main(String[] args) throws Exception {
        Map<String, Steps.Step> steps = new HashMap<>();
        steps.put("spin", Spinner::spin);
        Steps.serve(steps);
    }

    private static void spin() throws InterruptedException {
        long end = System.nanoTime() + SPIN_NS;
        for (int round = 0; round < LEAST_ROUNDS || System.nanoTime() < end; round++) {
            sink = mix(sink);
        }
        rest();
    }

    private static long mix(long value) {
        for (int i = 0; i < 100_000; i++) {
            value = value * 31 + (value >>> 7) + i;
        }
        return value;
    }

    private static void rest() throws InterruptedException {
        System.err.println(Arrays.stream(new Throwable().getStackTrace()).skip(1)
                .map(frame -> frame.getClassName() + "." + frame.getMethodName() + ":" + frame.getLineNumber())
                .collect(Collectors.joining(" ", "callers: ", "")));
        Thread.sleep(300);
    }
}
