package workloads;

import java.util.Scanner;

/**
 * One busy thread, 60 calls deep, that times each short piece of its work. Each step is a number of
 * seconds. The answer tells how much of that time went into interruptions.
 */
public final class Gaps {
    private static final int DEPTH = 60;
    private static final long LEAST_GAP_NS = 1500;
    // A longer one is another thread's turn on the CPU, or the hypervisor's.
    private static final long MOST_GAP_NS = 200_000;
    private static long state = 1;

    private Gaps() {}

    private static long piece(long value) {
        for (int i = 0; i < 300; i++) value = (value ^ value >>> 7) * 31 + i;
        return value;
    }

    private static long work(long ns) {
        long lost = 0;
        long least = Long.MAX_VALUE;
        long start = System.nanoTime();
        for (long before = start, now; before - start < ns; before = now) {
            state = piece(state);
            now = System.nanoTime();
            least = Math.min(least, now - before);
            long gap = now - before - least;
            if (gap > LEAST_GAP_NS && gap < MOST_GAP_NS) lost += gap;
        }
        return lost;
    }

    private static long descend(int depth, int seconds) {
        if (depth > 0) return descend(depth - 1, seconds);
        long lost = 0;
        for (int i = 0; i < seconds * 100; i++) lost += work(10_000_000);
        return lost;
    }

    public static void main(String[] args) {
        System.out.println("{}");
        for (Scanner steps = new Scanner(System.in); steps.hasNextInt(); ) {
            int seconds = steps.nextInt();
            long start = System.nanoTime();
            long lost = descend(DEPTH, seconds);
            System.out.println("{\"lost\": " + lost + ", \"ns\": " + (System.nanoTime() - start) + "}");
        }
    }
}
