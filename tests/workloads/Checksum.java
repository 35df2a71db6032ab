package workloads;

import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.TreeMap;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;

/**
 * Starts threads, compiles, collects and unloads classes. Its output and status are always the same.
 * It repeats its rounds until standard input has something, so that it outlasts any attach.
 */
public final class Checksum {
    private static final int ROUNDS = 4;
    private static final int STATUS = 7;

    private Checksum() {}

    public static void main(String[] args) throws Exception {
        int[] sums = new int[ROUNDS];
        for (int round = 0; round < ROUNDS || System.in.available() == 0; round++) {
            int seed = round % ROUNDS;
            int[] sum = new int[1];
            Thread thread = new Thread(() -> sum[0] = inOwnLoader(seed), "checksum-round-" + round);
            thread.start();
            thread.join();
            System.gc();
            if (round < ROUNDS || sum[0] != sums[seed]) {
                System.out.println("round " + round + ": " + sum[0]);
            }
            sums[seed] = sum[0];
        }
        System.err.println("done");
        System.exit(STATUS);
    }

    private static int inOwnLoader(int seed) {
        Object proxy = Proxy.newProxyInstance(new URLClassLoader(new URL[0]),
                new Class<?>[] {IntSupplier.class}, (self, method, arguments) -> digest(seed));
        return ((IntSupplier) proxy).getAsInt();
    }

    private static int digest(int seed) {
        TreeMap<String, Integer> counts = new TreeMap<>();
        IntStream.range(0, 20_000).forEach(i -> counts.merge("k" + i * (seed + 7) % 997, i, Integer::sum));
        return counts.toString().hashCode();
    }
}
