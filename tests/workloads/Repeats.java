package workloads;

import java.util.Collections;

/** Threads that sleep again and again in deep stacks, which differ only in a frame near the root. */
public final class Repeats extends Thread {
    private static final int THREADS = 6;
    private static final int ROUNDS = 200;
    private static final int DEPTH = 100;

    public static void main(String[] args) throws Exception {
        Steps.serve(Collections.singletonMap("repeat", Repeats::repeat));
    }

    private static void repeat() throws InterruptedException {
        Thread[] threads = new Thread[THREADS];
        for (int i = 0; i < THREADS; i++) {
            threads[i] = new Repeats();
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    @Override
    public void run() {
        for (int round = 0; round < ROUNDS; round++) {
            browse();
            pay();
            pay();
        }
    }

    private static void browse() {
        descend(DEPTH);
    }

    private static void pay() {
        descend(DEPTH);
    }

    private static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        try {
            Thread.sleep(3);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
