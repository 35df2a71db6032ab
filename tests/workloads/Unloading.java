package workloads;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.Collections;

/**
 * Two threads keep loading, compiling and dropping classes of the same shape, so that addresses of
 * code and metadata pass from one to the other. Thread "A" runs only classes named Unloading$A..., and
 * thread "B" only Unloading$B....
 */
public final class Unloading {
    private static final long RUN_NANOS = 4_000_000_000L;
    private static final String TEMPLATE = "Unloading$X00000";

    private Unloading() {}

    public static final class X00000 implements Runnable {
        public long state;

        @Override
        public void run() {
            for (int call = 0; call < 3000; call++) {
                state = mix(state);
            }
        }

        static long mix(long x) {
            for (int round = 0; round < 400; round++) {
                x = (x ^ x >>> 31) * 0x9e3779b97f4a7c15L + round;
            }
            return x;
        }
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static void main(String[] args) throws Exception {
        Steps.serve(Collections.singletonMap("churn", Unloading::churn));
    }

    private static void churn() throws Exception {
        String template = readTemplate();
        long end = System.nanoTime() + RUN_NANOS;
        Thread[] threads = {new Thread(() -> load(template, "A", end), "A"), new Thread(() -> load(template, "B", end), "B")};
        for (Thread thread : threads) {
            thread.start();
        }
        while (System.nanoTime() < end) {
            Thread.sleep(30);
            System.gc();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        if (ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() < 10) {
            throw new IllegalStateException("too few classes were unloaded");
        }
    }

    private static String readTemplate() throws IOException {
        try (InputStream in = Unloading.class.getResourceAsStream(TEMPLATE + ".class")) {
            byte[] bytes = new byte[in.available()];
            new DataInputStream(in).readFully(bytes);
            return new String(bytes, StandardCharsets.ISO_8859_1);
        }
    }

    private static void load(String template, String owner, long end) {
        for (int copy = 0; System.nanoTime() < end; copy++) {
            String renamed = template.replace("X00000", owner + (10000 + copy % 90000));
            try {
                Class<?> loaded = new Loader().define(renamed.getBytes(StandardCharsets.ISO_8859_1));
                ((Runnable) loaded.getConstructor().newInstance()).run();
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        }
    }
}
