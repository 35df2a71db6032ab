package workloads;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** Leaves the CPU many times, from one method. */
public final class Naps {
    private Naps() {}

    public static void main(String[] args) throws Exception {
        Map<String, Steps.Step> steps = new HashMap<>();
        steps.put("nap", Naps::nap);
        steps.put("crowd", Naps::crowd);
        Steps.serve(steps);
    }

    /** Twenty threads park 2,500 times each. */
    private static void crowd() throws InterruptedException {
        Thread[] threads = new Thread[20];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(Naps::doze, "dozer");
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private static void doze() {
        for (int round = 0; round < 2500; round++) {
            LockSupport.parkNanos(2_000_000);
        }
    }

    private static void nap() throws InterruptedException {
        for (int round = 0; round < 500; round++) {
            Thread.sleep(1);
        }
    }
}
