package workloads;

import java.util.Scanner;
import java.util.concurrent.atomic.LongAdder;
import java.util.spi.ToolProvider;

/**
 * Usage: Churn threads|switches|JAVAC-ARGUMENT... Without end, starts a thread for each task, lets virtual
 * threads take turns at tasks, or runs javac. Each line of input gets the number of tasks so far.
 */
public final class Churn {
    private static final LongAdder DONE = new LongAdder();
    static volatile long sink;

    private Churn() {}

    private static void task(int rounds) {
        long x = sink | 1;
        for (int i = 0; i < rounds; i++) x = (x ^ x >>> 31) * 0x9e3779b97f4a7c15L;
        sink = x;
        DONE.increment();
    }

    private static void startThreads() {
        try {
            for (;;) Thread.ofPlatform().start(() -> task(80_000)).join();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** A task takes about 20 µs, so two CPUs make 100,000 switches a second. */
    private static void takeTurns() {
        for (;; Thread.yield()) task(14_000);
    }

    private static void compile(String[] args) {
        while (ToolProvider.findFirst("javac").orElseThrow().run(System.err, System.err, args) == 0) DONE.increment();
        System.exit(1);
    }

    public static void main(String[] args) {
        for (int i = 0; i < 2 * Runtime.getRuntime().availableProcessors(); i++) {
            if (args[0].equals("threads")) Thread.ofPlatform().daemon().start(Churn::startThreads);
            else if (args[0].equals("switches")) Thread.startVirtualThread(Churn::takeTurns);
            else if (i == 0) Thread.ofPlatform().daemon().start(() -> compile(args));
        }
        System.out.println("{}");
        for (Scanner steps = new Scanner(System.in); steps.hasNextLine(); steps.nextLine()) {
            System.out.println("{\"tasks\": " + DONE.sum() + "}");
        }
    }
}
