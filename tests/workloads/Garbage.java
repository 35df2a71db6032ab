package workloads;

import com.sun.management.ThreadMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Each line of input is "KIND,KIND... MEBIBYTES TURN_KIBIBYTES platform|virtual|brief|mixed". The kinds
 * take turns on one thread until each has allocated that much. The answer has each kind's bytes, by
 * ThreadMXBean. "brief" gives every round of turns a thread of its own, and "mixed" draws each turn's kind.
 */
public final class Garbage {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final ExecutorService POOL = Executors.newSingleThreadExecutor();
    private static final Random RANDOM = new Random(1);
    static volatile Object sink;

    static final class Order {
        long id;
        long price;
    }

    private Garbage() {}

    static void orders(long bytes) {
        for (long i = 0; i < bytes / 32; i++) {
            sink = new Order(); // orders
        }
    }

    static void names(long bytes) {
        for (long i = 0; i < bytes / 416; i++) {
            sink = new String[100]; // names
        }
    }

    static void buffers(long bytes) {
        for (long i = 0; i < bytes >> 16; i++) {
            sink = new byte[1 << 16]; // buffers
        }
    }

    static void tables(long bytes) {
        for (long i = 0; i < bytes >> 23; i++) {
            sink = new long[1 << 20]; // tables
        }
    }

    /** A third of its bytes are in arrays, without any chance in it. */
    static void rhythm(long bytes) {
        for (long i = 0; i < bytes / 1248; i++) {
            names(416);
            orders(832);
        }
    }

    private static void allocate(String kind, long bytes) {
        switch (kind) {
            case "orders": orders(bytes); break;
            case "names": names(bytes); break;
            case "buffers": buffers(bytes); break;
            case "rhythm": rhythm(bytes); break;
            default: tables(bytes);
        }
    }

    private static long allocated() {
        return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    /** Lets each kind catch up with `goal`. A virtual thread has no count, so it goes by sizes. */
    private static void round(String[] kinds, long[] counts, long goal, boolean isVirtual) {
        for (int i = 0; i < kinds.length; i++) {
            long bytes = Math.max(goal - counts[i], 0);
            long before = isVirtual ? 0 : allocated();
            allocate(kinds[i], bytes);
            counts[i] += isVirtual ? bytes : allocated() - before;
        }
    }

    private static String step(String[] words) throws Exception {
        String[] kinds = words[0].split(",");
        long total = Long.parseLong(words[1]) << 20;
        int turn = Integer.parseInt(words[2]) << 10;
        long[] counts = new long[kinds.length];
        boolean isVirtual = words[3].equals("virtual");
        Callable<Object> work = () -> {
            for (long done = 0; done < total; ) {
                long goal = done += turn / 2 + RANDOM.nextInt(turn);
                if (words[3].equals("brief")) {
                    Thread thread = new Thread(() -> round(kinds, counts, goal, false), "brief");
                    thread.start();
                    thread.join();
                } else if (words[3].equals("mixed")) {
                    int drawn = RANDOM.nextInt(kinds.length);
                    long before = allocated();
                    allocate(kinds[drawn], turn);
                    counts[drawn] += allocated() - before;
                } else {
                    round(kinds, counts, goal, isVirtual);
                }
            }
            return null;
        };
        ExecutorService pool =
                isVirtual ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null) : POOL;
        pool.submit(work).get();
        List<String> members = new ArrayList<>();
        for (int i = 0; i < kinds.length; i++) {
            members.add("\"" + kinds[i] + "\": " + counts[i]);
        }
        return "{" + String.join(", ", members) + "}";
    }

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        System.out.println("{}");
        for (String line; (line = in.readLine()) != null; ) {
            System.out.println(step(line.split(" ")));
        }
        System.exit(0);
    }
}
