package workloads;

import java.util.Collections;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.SynchronousQueue;

/** A worker that waits in one method both for its work and, further down, for an answer. */
public final class TwoSites extends Thread {
    private static final int JOBS = 40;
    private static final BlockingQueue<Object> QUEUE = new SynchronousQueue<>();

    public static void main(String[] args) throws Exception {
        Thread worker = new TwoSites();
        worker.setDaemon(true);
        worker.start();
        Steps.serve(Collections.singletonMap("feed", TwoSites::feed));
    }

    private static void feed() throws InterruptedException {
        for (int count = 0; count < 2 * JOBS; count++) {
            Thread.sleep(10);
            QUEUE.put(count);
        }
    }

    @Override
    public void run() {
        for (;;) {
            next();
            handle();
        }
    }

    private static void handle() {
        ask();
    }

    private static void ask() {
        next();
    }

    private static void next() {
        try {
            QUEUE.take();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
