package workloads;

import java.util.HashMap;
import java.util.Map;

/** The steps `work` and `deep` compute for a fixed CPU time, the second below 900 frames. */
public final class Tenant {
    private static final long WORK_NS = 400_000_000;
    private static final int DEPTH = 900;
    static volatile long total;

    private Tenant() {}

    public static void main(String[] args) throws Exception {
        // Asked once here, so that no step has to load its classes.
        cpuTime();
        Map<String, Steps.Step> steps = new HashMap<>();
        steps.put("work", Tenant::collectRent);
        steps.put("deep", () -> descend(DEPTH));
        Steps.serve(steps);
    }

    private static long cpuTime() {
        return java.lang.management.ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    private static void descend(int depth) {
        if (depth > 1) {
            descend(depth - 1);
        } else {
            collectRent();
        }
    }

    private static void collectRent() {
        for (long end = cpuTime() + WORK_NS; cpuTime() < end; ) {
            total = addInterest(total);
        }
    }

    private static long addInterest(long sum) {
        for (int day = 0; day < 1_000_000; day++) {
            sum = sum * 31 + (sum >>> 7) + day;
        }
        return sum;
    }
}
