package workloads;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Each step uses fresh memory of one kind, but for `compute`, which gets a method compiled. */
public final class Regions {
    private static final int BYTES = 32 << 20;
    private static final List<Object> kept = new ArrayList<>();
    static volatile long sink;

    private Regions() {}

    public static void main(String[] args) throws Exception {
        Map<String, Steps.Step> steps = new HashMap<>();
        steps.put("heap", Regions::fillHeap);
        steps.put("anon", () -> kept.add(ByteBuffer.allocateDirect(BYTES)));
        steps.put("stack", () -> sink = descend(50_000));
        steps.put("metaspace", Regions::loadClasses);
        steps.put("compute", Regions::compute);
        Steps.serve(steps);
    }

    private static void fillHeap() {
        kept.add(new byte[BYTES]);
    }

    private static long descend(int depth) {
        return depth == 0 ? 0 : descend(depth - 1) + depth;
    }

    private static void loadClasses() throws ClassNotFoundException {
        URL[] path = {Regions.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int copy = 0; copy < 500; copy++) {
            kept.add(new URLClassLoader(path, null).loadClass(Regions.class.getName()));
        }
    }

    private static void compute() {
        for (int round = 0; round < 5000; round++) {
            sink += String.format("%x", scramble(round)).hashCode();
        }
    }

    private static long scramble(long seed) {
        for (int round = 0; round < 100_000; round++) {
            seed = (seed ^ seed >>> 31) * 0x9e3779b97f4a7c15L + round;
        }
        return seed;
    }
}
