package workloads;

import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Stops a thread in one way for each line of input, "STEP [platform|virtual [PATH]]". The answer
 * has the thread, and how long it was stopped by its own clock.
 */
public final class Stops {
    private static final int MILLIS = 200;
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final Ledger LEDGER = new Ledger();
    static volatile long sink;
    static volatile Object garbage;
    private static volatile long nanos;
    private static volatile String helperTid;
    private static String path;

    static final class Ledger {}

    interface Work {
        void run() throws Exception;
    }

    private Stops() {}

    public static void main(String[] args) throws Exception {
        Map<String, Work> steps = new HashMap<>();
        steps.put("monitor", Stops::monitor);
        steps.put("park", Stops::park);
        steps.put("sleep", () -> timed(Stops::plantedSleep));
        steps.put("file_io", Stops::file);
        steps.put("net_wait", Stops::network);
        steps.put("chatter", Stops::chatter);
        steps.put("collect", Stops::collect);
        steps.put("exhaust", Stops::exhaust);
        steps.put("busy", Stops::busy);
        steps.put("delay", Stops::delaySafepoint);
        System.out.println("{}");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ", 3);
            path = words.length > 2 ? words[2] : null;
            Work step = steps.get(words[0]);
            String[] tid = new String[1];
            Thread thread = start(words.length > 1 && words[1].equals("virtual"), () -> {
                tid[0] = tid();
                step.run();
            });
            thread.join();
            System.out.printf("{\"tid\": %s, \"id\": %d, \"nanos\": %d, \"helper\": %s}%n", tid[0], idOf(thread), nanos, helperTid);
        }
        System.exit(0);
    }

    @SuppressWarnings("deprecation") // Its successor is not in JDK 8.
    private static long idOf(Thread thread) {
        return thread.getId();
    }

    private static String tid() throws Exception {
        return Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName().toString();
    }

    private static Thread start(boolean virtual, Work work) throws Exception {
        Runnable task = () -> {
            try {
                work.run();
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        };
        if (virtual) {
            return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        }
        Thread thread = new Thread(task);
        thread.start();
        return thread;
    }

    private static void timed(Work work) throws Exception {
        long start = System.nanoTime();
        work.run();
        nanos = System.nanoTime() - start;
    }

    /** Times `planted` while a helper thread, which counts down once it is ready, holds it up. */
    private static void against(CountDownLatch ready, Work helper, Work planted) throws Exception {
        Thread thread = start(false, () -> {
            helperTid = tid();
            helper.run();
        });
        ready.await();
        timed(planted);
        thread.join();
    }

    private static void hold(CountDownLatch ready) throws InterruptedException {
        ready.countDown();
        Thread.sleep(MILLIS);
    }

    private static void plantedSleep() throws InterruptedException {
        Thread.sleep(MILLIS);
    }

    private static void plantedMonitor() {
        synchronized (LEDGER) {
            sink++;
        }
    }

    private static void monitor() throws Exception {
        CountDownLatch ready = new CountDownLatch(1);
        against(ready, () -> {
            synchronized (LEDGER) {
                hold(ready);
            }
        }, Stops::plantedMonitor);
    }

    private static void plantedPark() {
        LOCK.lock();
        LOCK.unlock();
    }

    private static void park() throws Exception {
        CountDownLatch ready = new CountDownLatch(1);
        against(ready, () -> {
            LOCK.lock();
            hold(ready);
            LOCK.unlock();
        }, Stops::plantedPark);
    }

    private static void plantedRead(InputStream in) throws Exception {
        sink = in.read();
    }

    /** `path` is a FIFO, which is as slow as its writer. */
    private static void file() throws Exception {
        CountDownLatch opened = new CountDownLatch(1);
        start(false, () -> {
            try (OutputStream out = new FileOutputStream(path)) {
                opened.await();
                Thread.sleep(MILLIS);
                out.write(1);
            }
        });
        try (InputStream in = new FileInputStream(path)) {
            opened.countDown();
            timed(() -> plantedRead(in));
        }
    }

    private static void network() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket peer = server.accept()) {
            CountDownLatch ready = new CountDownLatch(1);
            InputStream in = client.getInputStream();
            against(ready, () -> {
                hold(ready);
                peer.getOutputStream().write(1);
            }, () -> plantedRead(in));
        }
    }

    /** A thousand calls, each answered in well under a millisecond. */
    private static void chatter() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket peer = server.accept()) {
            CountDownLatch ready = new CountDownLatch(1);
            against(ready, () -> {
                ready.countDown();
                while (peer.getInputStream().read() > 0) {
                    LockSupport.parkNanos(300_000);
                    peer.getOutputStream().write(1);
                }
            }, () -> {
                for (int call = 0; call < 1000; call++) {
                    client.getOutputStream().write(1);
                    plantedRead(client.getInputStream());
                }
                client.shutdownOutput();
            });
        }
    }

    private static void collect() {
        List<long[]> live = new ArrayList<>();
        for (int round = 0; round < 10; round++) {
            for (int count = 0; count < 200_000; count++) {
                garbage = new long[16];
                if (count % 8 == 0) {
                    live.add((long[]) garbage);
                }
            }
            System.gc();
        }
        sink = live.size();
    }

    /** Allocates faster than a concurrent collector frees. */
    private static void exhaust() {
        for (int count = 0; count < 10_000; count++) {
            garbage = new byte[200_000];
        }
    }

    /** Answers with the CPU time of its thread. Unlike schedstat, that clock does not lag by a tick. */
    private static void busy() {
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) {
            sink++;
        }
        nanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    private static void plantedFault(ByteBuffer pages, int at) {
        sink += pages.get(at);
    }

    /** Asks for safepoints while a helper is in major faults on the evicted file at `path`. */
    private static void delaySafepoint() throws Exception {
        try (FileChannel channel = FileChannel.open(Paths.get(path))) {
            ByteBuffer pages = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size());
            Thread reader = start(false, () -> {
                helperTid = tid();
                // Backwards, since a fault that waits for read-ahead counts as minor.
                for (int at = pages.capacity() - 1; at >= 0; at -= 4096) {
                    plantedFault(pages, at);
                }
            });
            while (reader.isAlive()) {
                Thread.getAllStackTraces();
                Thread.sleep(1);
            }
        }
    }
}
