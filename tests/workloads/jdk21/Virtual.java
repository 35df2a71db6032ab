package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** Virtual threads whose stacks and faults tell who they are. Each line of input names a step. */
public final class Virtual {
    private static final int HOPPERS = 300;
    private static final int PAGES_EACH = 64;
    private static final int PAGE = 4096;
    static volatile long sink;
    static volatile Object garbage;

    interface Work {
        void run(int index) throws Exception;
    }

    private Virtual() {}

    public static void main(String[] args) throws Exception {
        Map<String, Callable<String>> steps = Map.of(
                "hop", Virtual::hop,
                "deep", () -> onThreads(8, index -> descend(50, 60, 3_000_000)),
                "yield", () -> onThreads(20, index -> descend(3, 200, 0)),
                "flood", Virtual::flood,
                "pin", Virtual::pin,
                "initialize", () -> onThreads(1, index -> sink = Slow.VALUE),
                "stick", Virtual::stick,
                "short", Virtual::manyShort);
        onThreads(2, index -> LockSupport.parkNanos(1000));
        System.out.println("{}");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            System.out.println("{" + steps.get(line).call() + "}");
        }
        System.exit(0);
    }

    /** Runs `work` on new virtual threads, whose ids it gives in the order of their indexes. */
    private static String onThreads(int count, Work work) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int each = 0; each < count; each++) {
            int index = each;
            threads.add(Thread.ofVirtual().start(() -> {
                try {
                    work.run(index);
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }));
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return "\"ids\": " + threads.stream().map(Thread::threadId).toList();
    }

    private static void spin(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            long x = sink;
            for (int round = 0; round < 2000; round++) {
                x = x * 31 + round;
            }
            sink = x;
            garbage = new byte[2048];
        }
    }

    private static void descend(int depth, int parks, long nanos) {
        if (depth > 1) {
            descend(depth - 1, parks, nanos);
            return;
        }
        for (int round = 0; round < parks; round++) {
            Thread.yield();
            spin(nanos);
        }
    }

    /** Thread N touches only its own pages of a file, and spins under 1 + id % 16 frames. */
    private static String hop() throws Exception {
        Path file = Files.createTempFile("hop", ".pages");
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
            ByteBuffer pages = channel.map(FileChannel.MapMode.READ_WRITE, 0, (long) HOPPERS * PAGES_EACH * PAGE);
            String ids = onThreads(HOPPERS, index -> {
                for (int page = 0; page < PAGES_EACH; page++) {
                    pages.put((index * PAGES_EACH + page) * PAGE, (byte) 1);
                    descend(1 + (int) (Thread.currentThread().threadId() % 16), 1, 200_000);
                }
            });
            String mapping = Files.readAllLines(Path.of("/proc/self/maps")).stream().filter(line -> line.contains(file.toString())).findFirst().get();
            return ids + ", \"bytesEach\": " + PAGES_EACH * PAGE + ", \"address\": " + Long.parseLong(mapping.split("-")[0], 16);
        }
    }

    private static String flood() throws InterruptedException {
        long end = System.nanoTime() + 3_000_000_000L;
        return onThreads(10, index -> {
            while (System.nanoTime() < end) {
                Thread.yield();
            }
        });
    }

    private static void sleepInMonitor() throws InterruptedException {
        synchronized (new Object()) {
            Thread.sleep(30);
        }
    }

    private static void sleepFreely() throws InterruptedException {
        Thread.sleep(30);
    }

    private static String pin() throws Exception {
        Path file = Files.createTempFile("pin", ".jfr");
        try (Recording recording = new Recording()) {
            recording.enable("jdk.VirtualThreadPinned").withThreshold(Duration.ofMillis(10));
            recording.start();
            String ids = onThreads(1, index -> {
                for (int round = 0; round < 10; round++) {
                    sleepInMonitor();
                    sleepFreely();
                }
            });
            recording.stop();
            recording.dump(file);
            List<RecordedEvent> pins = RecordingFile.readAllEvents(file);
            return ids + ", \"count\": " + pins.size() + ", \"nanos\": " + pins.stream().mapToLong(pin -> pin.getDuration().toNanos()).sum();
        } finally {
            Files.delete(file);
        }
    }

    private static final class Slow {
        static final long VALUE;

        static {
            LockSupport.parkNanos(30_000_000);
            VALUE = sink;
        }
    }

    private static final class Stuck {
        static final long VALUE;

        static {
            for (STUCK.countDown(); sink != -1; ) {
                LockSupport.park();
            }
            VALUE = sink;
        }
    }

    private static final CountDownLatch STUCK = new CountDownLatch(1);

    /** Leaves a virtual thread pinned for ever. */
    private static String stick() throws InterruptedException {
        Thread thread = Thread.ofVirtual().start(() -> sink = Stuck.VALUE);
        STUCK.await();
        Thread.sleep(50);
        return "\"ids\": [" + thread.threadId() + "]";
    }

    private static String manyShort() throws InterruptedException {
        Semaphore room = new Semaphore(1000);
        for (int count = 0; count < 500_000; count++) {
            room.acquire();
            Thread.ofVirtual().start(() -> {
                Thread.yield();
                room.release();
            });
        }
        room.acquire(1000);
        return "";
    }
}
