package workloads;

import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import workloads.Planted.Chore;

/**
 * Waits whose other end is known. Each step for {@link Timed} is named after the method that waits.
 * Where another thread takes part, the argument is "platform" or "virtual", and the result is
 * that thread's tid and Java id.
 */
public final class Links {
    private static final int HOLD_MILLIS = 80;
    private static final int HAND_OFFS = 200;
    private static final long MICROSECOND = 1000;

    private static final Object STOCK = new Object();
    private static volatile long sink;

    private Links() {}

    public static void main(String[] args) throws Exception {
        ServerSocket listener = new ServerSocket(0, 8, InetAddress.getByName("127.0.0.1"));
        Map<String, Timed.Step> steps = new HashMap<>();
        steps.put("joinFuture", words -> joinFuture(words[0]));
        steps.put("enterMonitor", words -> enterMonitor(words[0]));
        steps.put("takeLock", words -> takeLock(words[0]));
        steps.put("takeReadLock", words -> takeReadLock(words[0]));
        steps.put("handOff", words -> handOff());
        steps.put("burn", words -> burn());
        steps.put("burnTogether", words -> burnTogether());
        steps.put("nap", words -> nap());
        steps.put("parkAWhile", words -> parkAWhile());
        steps.put("askServer", words -> askServer(Integer.parseInt(words[0])));
        steps.put("port", words -> listener.getLocalPort());
        steps.put("serveClient", words -> serveClient(listener));
        steps.put("readPipe", words -> readPipe(words[0]));
        steps.put("print", words -> print());
        steps.put("saveFile", words -> saveFile(words[0]));
        steps.put("readFile", words -> readFile(words[0]));
        Timed.serve(steps);
        System.exit(0);
    }

    @SuppressWarnings("deprecation")
    private static String self() throws IOException {
        return Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName() + " " + Thread.currentThread().getId();
    }

    /** A thread that does a chore and then stays, as one of a pool does. */
    private static CompletableFuture<String> helper(String kind, Chore chore) {
        CompletableFuture<String> name = new CompletableFuture<>();
        Executors.newSingleThreadExecutor(Pool.threadsNamed("helper", kind.equals("virtual"))).execute(Shapes.orHalt(() -> {
            String self = self();
            chore.run();
            name.complete(self);
        }));
        return name;
    }

    /** Without a wait of its own, which would be taken for the step's. */
    private static void spinUntilHeld(CountDownLatch held) {
        while (held.getCount() > 0) Thread.yield();
    }

    private static void hold(CountDownLatch held) throws InterruptedException {
        held.countDown();
        Thread.sleep(HOLD_MILLIS);
    }

    private static String joinFuture(String kind) {
        return helper(kind, () -> Thread.sleep(HOLD_MILLIS)).join();
    }

    private static String nameOf(CompletableFuture<String> helper) {
        return helper.join();
    }

    private static String enterMonitor(String kind) {
        CountDownLatch held = new CountDownLatch(1);
        CompletableFuture<String> owner = helper(kind, () -> {
            synchronized (STOCK) {
                hold(held);
            }
        });
        spinUntilHeld(held);
        synchronized (STOCK) {
            sink++;
        }
        return nameOf(owner);
    }

    private static CompletableFuture<String> onceHeld(String kind, Lock lock) {
        CountDownLatch held = new CountDownLatch(1);
        CompletableFuture<String> owner = helper(kind, () -> {
            lock.lock();
            hold(held);
            lock.unlock();
        });
        spinUntilHeld(held);
        return owner;
    }

    private static String takeLock(String kind) {
        Lock lock = new ReentrantLock();
        CompletableFuture<String> owner = onceHeld(kind, lock);
        lock.lock();
        return nameOf(owner);
    }

    private static String takeReadLock(String kind) {
        ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
        CompletableFuture<String> owner = onceHeld(kind, lock.writeLock());
        lock.readLock().lock();
        return nameOf(owner);
    }

    /** Gives a pool's thread each task just after it went to sleep. The result has this thread too, the count and the sleeps. */
    private static String handOff() throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        String worker = pool.submit(Links::self).get();
        String stat = "/proc/self/task/" + worker.split(" ")[0] + "/stat";
        AtomicInteger done = new AtomicInteger();
        for (int count = 1; count <= HAND_OFFS; count++) {
            do LockSupport.parkNanos(50 * MICROSECOND);
            while (!new String(Files.readAllBytes(Paths.get(stat)), "US-ASCII").contains(") S "));
            pool.execute(done::incrementAndGet);
            while (done.get() < count) LockSupport.parkNanos(50 * MICROSECOND);
        }
        String status = new String(Files.readAllBytes(Paths.get(stat + "us")), "US-ASCII");
        String sleeps = status.replaceAll("(?s).*\nvoluntary_ctxt_switches:\\s*(\\d+).*", "$1");
        return worker + " " + self() + " " + HAND_OFFS + " " + sleeps;
    }

    private static String burn() throws IOException {
        for (long end = System.nanoTime() + 400_000 * MICROSECOND; System.nanoTime() < end; ) sink++;
        return self();
    }

    private static String burnTogether() throws IOException {
        CompletableFuture<String> other = helper("platform", Links::burn);
        String self = burn();
        return nameOf(other) + " " + self;
    }

    private static Object nap() throws InterruptedException {
        Thread.sleep(HOLD_MILLIS);
        return null;
    }

    private static Object parkAWhile() {
        LockSupport.parkNanos(HOLD_MILLIS * 1000 * MICROSECOND);
        return null;
    }

    /** The server answers a byte after that many milliseconds. */
    private static Object askServer(int port) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.getOutputStream().write(HOLD_MILLIS);
            return socket.getInputStream().read();
        }
    }

    /** Greets a client, and answers its byte with more than a connection can hold. */
    private static Object serveClient(ServerSocket listener) throws IOException {
        try (Socket socket = listener.accept()) {
            socket.getOutputStream().write(0);
            sink += socket.getInputStream().read();
            socket.getOutputStream().write(new byte[16 << 20]);
            return null;
        }
    }

    private static Object readPipe(String fifo) throws IOException {
        try (RandomAccessFile pipe = new RandomAccessFile(fifo, "rw")) {
            CompletableFuture<String> writer = helper("platform", () -> {
                Thread.sleep(HOLD_MILLIS);
                pipe.write(1);
            });
            sink += pipe.read();
            return nameOf(writer);
        }
    }

    private static Object print() {
        System.out.println(new String(new char[2 << 20]).replace('\0', '.'));
        return null;
    }

    /** The descriptor is closed at once, and its number then stands for another file. */
    private static Object saveFile(String path) throws IOException {
        try (FileOutputStream out = new FileOutputStream(path)) {
            out.write(new byte[16 << 20]);
            out.getFD().sync();
        }
        return new FileInputStream("/dev/null").read();
    }

    private static Object readFile(String path) throws IOException {
        byte[] buffer = new byte[1 << 20];
        try (InputStream in = new FileInputStream(path)) {
            while (in.read(buffer) >= 0) sink++;
        }
        return null;
    }
}
