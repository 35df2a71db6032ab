package workloads;

import java.util.Collections;

/** Leaves the CPU a few hundred times, from one method. */
public final class Naps {
    private Naps() {}

    public static void main(String[] args) throws Exception {
        Steps.serve(Collections.singletonMap("nap", Naps::nap));
    }

    private static void nap() throws InterruptedException {
        for (int round = 0; round < 500; round++) {
            Thread.sleep(1);
        }
    }
}
