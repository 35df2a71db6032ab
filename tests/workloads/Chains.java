package workloads;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongUnaryOperator;

/** Known chains of calls. Each step runs on a plain thread of its own, named after the step. */
public final class Chains {
    private static final long SPIN_NANOS = 1_500_000_000L;
    static volatile long sink;

    private Chains() {}

    public static void main(String[] args) throws Exception {
        Map<String, Steps.Step> steps = new HashMap<>();
        steps.put("warm", () -> onThread("warm", () -> interpreted(SPIN_NANOS / 2)));
        steps.put("chain", () -> onThread("chain", () -> interpreted(SPIN_NANOS)));
        steps.put("once", () -> onThread("once", Chains::runsOnce));
        steps.put("deep", () -> onThread("deep", () -> sink = descend(900)));
        steps.put("wide", () -> onThread("wide", () -> sink = descend(1100)));
        steps.put("endless", () -> onThread("endless", () -> sink = descend(40_000)));
        steps.put("generated", () -> onThread("generated", Chains::throughGeneratedClasses));
        steps.put("upcall", () -> onThread("upcall", () -> sink = Initialized.VALUE));
        steps.put("deopt", () -> onThread("deopt", Chains::deoptimize));
        Steps.serve(steps);
    }

    private static void onThread(String name, Runnable work) throws InterruptedException {
        Thread thread = new Thread(null, work, name, 64 << 20);
        thread.start();
        thread.join();
    }

    /** Runs too seldom, and loops too little, to be compiled. */
    private static void interpreted(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            sink += compiled(sink);
        }
    }

    private static long compiled(long seed) {
        for (int round = 0; round < 2000; round++) {
            seed = inlined(seed);
        }
        return seed;
    }

    private static long inlined(long seed) {
        return leaf(seed) + 1;
    }

    /** Over the 325 bytes of bytecode that the JIT inlines at most. */
    private static long leaf(long x) {
        for (int round = 0; round < 100; round++) {
            x = (x ^ x >>> 31) * 31 + (x ^ x >>> 29) * 37 + (x ^ x >>> 27) * 41 + (x ^ x >>> 25) * 43;
            x = (x ^ x >>> 23) * 47 + (x ^ x >>> 21) * 53 + (x ^ x >>> 19) * 59 + (x ^ x >>> 17) * 61;
            x = (x ^ x >>> 15) * 67 + (x ^ x >>> 13) * 71 + (x ^ x >>> 11) * 73 + (x ^ x >>> 30) * 79;
            x = (x ^ x >>> 28) * 83 + (x ^ x >>> 26) * 89 + (x ^ x >>> 24) * 97 + (x ^ x >>> 22) * 11;
            x = (x ^ x >>> 20) * 13 + (x ^ x >>> 18) * 17 + (x ^ x >>> 16) * 19 + (x ^ x >>> 14) * 23;
            x = (x ^ x >>> 12) * 29 + (x ^ x >>> 10) * 33 + (x ^ x >>> 32) * 35 + (x ^ x >>> 33) * 39;
            x = (x ^ x >>> 34) * 45 + (x ^ x >>> 35) * 49 + (x ^ x >>> 36) * 51 + (x ^ x >>> 37) * 55;
            x = (x ^ x >>> 38) * 57 + (x ^ x >>> 39) * 63 + (x ^ x >>> 40) * 65 + (x ^ x >>> 41) * 69;
        }
        return x;
    }

    private static void runsOnce() {
        sink = ByteBuffer.allocateDirect(16 << 20).capacity(); // the line of `once`
    }

    private static void spin() {
        for (long end = System.nanoTime() + SPIN_NANOS / 3; System.nanoTime() < end; ) {
            sink = compiled(sink);
        }
    }

    private static long descend(int depth) {
        if (depth == 1) {
            spin();
            return 1;
        }
        // Locals that make 1,100 interpreted frames about 256 KB.
        long a = depth, b = a, c = a, d = a, e = a, f = a, g = a, h = a;
        return descend(depth - 1) + a + b + c + d + e + f + g + h;
    }

    private static void throughGeneratedClasses() {
        LongUnaryOperator lambda = value -> {
            spin();
            return value;
        };
        Runnable proxy = (Runnable) Proxy.newProxyInstance(Chains.class.getClassLoader(),
                new Class<?>[] {Runnable.class}, (Object self, Method method, Object[] arguments) -> lambda.applyAsLong(1));
        proxy.run();
    }

    /** The JVM calls back into Java to run this initializer. */
    private static final class Initialized {
        static final long VALUE;

        static {
            spin();
            VALUE = sink;
        }
    }

    static class Shape {
        long area() {
            return 1;
        }
    }

    static final class LateShape extends Shape {
        @Override
        long area() {
            return 2;
        }
    }

    private static void deoptimize() {
        Shape shape = new Shape();
        Runnable[] actions = {() -> sink++, () -> sink--, () -> sink ^= 1, () -> {
            load("workloads.Chains$LateShape");
            spin();
        }};
        for (long end = System.nanoTime() + SPIN_NANOS / 3; System.nanoTime() < end; ) {
            for (int call = 0; call < 3000; call++) {
                assumesOneShape(shape, actions[call % 3]);
            }
        }
        assumesOneShape(shape, actions[3]);
    }

    /** Compiled on the assumption that Shape has no subclass, which its last action breaks. */
    private static void assumesOneShape(Shape shape, Runnable action) {
        action.run(); // the line of `deopt`
        sink += shape.area();
    }

    private static void load(String name) {
        try {
            Class.forName(name);
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException(e);
        }
    }
}
