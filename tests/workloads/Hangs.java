package workloads;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * An HTTP server that hangs, or only seems to, as a request's path says. The argument is the number of its threads,
 * each of which serves one connection, or "virtual". Tests find lines by their comments.
 */
public final class Hangs {
    private static final class Account {}

    // More frames than the kernel knows a stack again by.
    private static final int DEEP = 600;
    private static final byte[] REPLY = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n".getBytes(StandardCharsets.US_ASCII);
    private static final byte[] FAREWELL = {'b', 'y', 'e'};
    private static final Account[] ACCOUNTS = {new Account(), new Account()};
    private static final ReentrantLock[] LOCKS = {new ReentrantLock(), new ReentrantLock()};
    private static final CountDownLatch BOTH = new CountDownLatch(2);
    private static final BlockingQueue<Object> CONNECTIONS = new ArrayBlockingQueue<>(1);
    private static final ExecutorService JOBS = pool("job", 2);
    private static final ScheduledExecutorService TIMER = Executors.newScheduledThreadPool(1);
    private static ServerSocket silentPeer;
    static volatile long turns;

    private Hangs() {}

    public static void main(String[] args) throws Exception {
        ServerSocket listener = new ServerSocket(0, 1000, InetAddress.getLoopbackAddress());
        silentPeer = new ServerSocket(0, 1000, InetAddress.getLoopbackAddress());
        ExecutorService workers = args[0].equals("virtual")
                ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
                : pool("worker", Integer.parseInt(args[0]));
        new Thread(() -> accept(listener, workers), "acceptor").start();
        System.out.println("{\"port\": " + listener.getLocalPort() + "}");
        while (System.in.read() >= 0) {
            System.gc();
            System.out.println("{}");
        }
        Runtime.getRuntime().halt(0);
    }

    private static ExecutorService pool(String name, int size) {
        AtomicInteger count = new AtomicInteger();
        ExecutorService pool = Executors.newFixedThreadPool(size, task -> new Thread(task, name + "-" + count.incrementAndGet()));
        ((ThreadPoolExecutor) pool).prestartAllCoreThreads();
        return pool;
    }

    private static void accept(ServerSocket listener, ExecutorService workers) {
        try {
            for (;;) {
                Socket socket = listener.accept();
                workers.submit(() -> serve(socket));
            }
        } catch (IOException e) {
            e.printStackTrace();
        }
    }

    private static Object serve(Socket client) throws Exception {
        try (Socket socket = client) {
            socket.setTcpNoDelay(true);
            InputStream in = socket.getInputStream();
            byte[] bytes = new byte[1024];
            for (int size; (size = in.read(bytes)) > 0; ) {
                String[] path = new String(bytes, 0, size, StandardCharsets.US_ASCII).split("[ /]+");
                if (path[1].equals("take")) {
                    TIMER.schedule(() -> CONNECTIONS.add(socket), 200, TimeUnit.MILLISECONDS);
                    CONNECTIONS.take(); // line: take
                } else if (path[1].equals("subscribe")) {
                    pushTo(socket);
                } else {
                    handle(path[1], Integer.parseInt(path[2]));
                }
                socket.getOutputStream().write(REPLY);
            }
            socket.getOutputStream().write(FAREWELL);
        }
        return null;
    }

    /**
     * Another thread sends a message now and then, and this one reads the acknowledgements. One that
     * starts with "w" makes it wake the sender, as it does by chance when both want the socket's lock.
     */
    private static void pushTo(Socket socket) throws IOException {
        TIMER.scheduleAtFixedRate(() -> {
            try {
                socket.getOutputStream().write(FAREWELL);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }, 0, 50, TimeUnit.MILLISECONDS);
        for (byte[] read = new byte[16]; socket.getInputStream().read(read) > 0; turns++) {
            if (read[0] == 'w') TIMER.execute(Thread::yield);
        }
    }

    private static void handle(String what, int number) throws Exception {
        switch (what) {
            case "monitors": transfer(ACCOUNTS[number], ACCOUNTS[1 - number]); break;
            case "locks": exchange(LOCKS[number], LOCKS[1 - number]); break;
            case "mixed": mix(number); break;
            case "peer": askPeer(); break;
            case "holder": refresh(); break;
            case "spin": spin(); break;
            case "leak": LOCKS[0].lock(); break; // line: leak
            case "nested": JOBS.submit(Hangs::splitJob).get(); break;
            case "pin": pin(number); break;
            case "nap": JOBS.submit(() -> doze(number, 1000)); break;
            case "rename": rename(number); break;
            case "select": select(number); break;
            case "doze": dozeBelow(DEEP, number); break;
            case "loop": loopPastPause(number); break;
            default: break;
        }
    }

    private static void meet() throws InterruptedException {
        BOTH.countDown();
        BOTH.await();
    }

    private static void transfer(Account from, Account to) throws InterruptedException {
        synchronized (from) {
            meet();
            synchronized (to) { turns++; } // line: monitors
        }
    }

    private static void exchange(ReentrantLock first, ReentrantLock second) throws InterruptedException {
        first.lock();
        meet();
        second.lock(); // line: locks
    }

    private static void mix(int side) throws InterruptedException {
        if (side == 0) {
            synchronized (ACCOUNTS[0]) {
                meet();
                LOCKS[0].lock(); // line: mixed
            }
        } else {
            LOCKS[0].lock();
            meet();
            synchronized (ACCOUNTS[0]) { turns++; } // line: mixed
        }
    }

    private static void askPeer() throws IOException {
        try (Socket socket = new Socket(silentPeer.getInetAddress(), silentPeer.getLocalPort())) {
            turns += socket.getInputStream().read(); // line: peer
        }
    }

    private static void refresh() throws IOException {
        LOCKS[0].lock(); // line: holder
        askPeer();
    }

    private static void spin() {
        synchronized (ACCOUNTS[0]) {
            while (turns >= 0) turns++;
        }
    }

    private static Object splitJob() throws Exception {
        meet();
        Future<?> part = JOBS.submit(() -> turns++);
        return part.get(); // line: nested
    }

    private static void rename(int order) throws InterruptedException {
        Thread.currentThread().setName("order " + order);
        Thread.sleep(300);
    }

    private static void select(int millis) throws IOException {
        try (Selector selector = Selector.open()) {
            selector.select(millis); // line: select
        }
    }

    private static void dozeBelow(int depth, int times) throws InterruptedException {
        if (depth > 0) dozeBelow(depth - 1, times);
        else doze(times, 2);
    }

    private static Object doze(int times, int millis) throws InterruptedException {
        for (int i = 0; i < times; i++) Thread.sleep(millis);
        return null;
    }

    /** Asks for a collection while another thread is in a loop without a safepoint. */
    private static void loopPastPause(int millis) throws InterruptedException {
        long begin = 0;
        for (int i = 0; i < 3; i++) {
            begin = System.nanoTime();
            turns += count(1, 1 << 24);
        }
        int rounds = (int) (millis * 1e6 / (System.nanoTime() - begin)) + 1;
        new Thread(() -> turns += count(rounds, 1 << 24), "counter").start();
        Thread.sleep(100);
        System.gc();
    }

    private static long count(int rounds, int steps) {
        long sum = 1;
        for (int i = 0; i < rounds; i++) {
            for (int j = 0; j < steps; j++) sum = sum * 31 + (sum >>> 7);
        }
        return sum & 1;
    }

    // A class's initializer pins on every JDK.
    private static final class First {
        static final int VALUE = parkForever();
    }

    private static final class Second {
        static final int VALUE = parkForever();
    }

    private static void pin(int number) {
        turns += number == 0 ? First.VALUE : Second.VALUE;
    }

    private static int parkForever() {
        while (turns >= 0) LockSupport.park(); // line: pin
        return 0;
    }
}
