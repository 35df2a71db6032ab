package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Virtual threads on a scheduler that counts their mounts. Each line of input names a step, and the
 * answer maps thread ids to mounts. Needs --add-opens java.base/java.lang=ALL-UNNAMED.
 */
public final class Mounts {
    private static final ExecutorService CARRIERS = Executors.newFixedThreadPool(2);
    private static final Map<Thread, AtomicInteger> MOUNTS = new ConcurrentHashMap<>();
    private static final AtomicInteger MOUNTED = new AtomicInteger();
    private static final Semaphore GATE = new Semaphore(0);
    private static final Object LOCK = new Object();

    interface Work {
        void run() throws Exception;
    }

    private static Thread start(Work work) throws Exception {
        AtomicInteger count = new AtomicInteger();
        Executor scheduler = task -> {
            MOUNTED.incrementAndGet();
            CARRIERS.execute(() -> {
                count.incrementAndGet();
                task.run();
                MOUNTED.decrementAndGet();
            });
        };
        Constructor<?> builder = Class.forName("java.lang.ThreadBuilders$VirtualThreadBuilder")
                .getDeclaredConstructor(Executor.class);
        builder.setAccessible(true);
        Thread thread = ((Thread.Builder) builder.newInstance(scheduler)).unstarted(() -> {
            try {
                work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
        MOUNTS.put(thread, count);
        thread.start();
        return thread;
    }

    private static void settle() throws InterruptedException {
        while (MOUNTED.get() > 0) Thread.sleep(1);
    }

    static void hop() throws InterruptedException {
        for (int i = 0; i < 5; i++) {
            Thread.yield();
            Thread.sleep(1);
        }
    }

    static void enterLock() {
        synchronized (LOCK) {
            Thread.onSpinWait();
        }
    }

    static void waitOnLock() throws InterruptedException {
        synchronized (LOCK) {
            LOCK.wait(20);
        }
    }

    /** A class initializer pins on every JDK. */
    static final class Pinning {
        static {
            try {
                hop();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }

        static void use() {}
    }

    private static List<Thread> step(String name, List<Thread> old) throws Exception {
        List<Thread> threads = new ArrayList<>();
        switch (name) {
            case "short" -> {
                for (int i = 0; i < 200; i++) threads.add(start(() -> {}));
            }
            case "hop" -> {
                for (int i = 0; i < 20; i++) threads.add(start(Mounts::hop));
            }
            case "old" -> {
                threads.addAll(old);
                GATE.release(old.size());
            }
            case "pinned" -> threads.add(start(Pinning::use));
            case "wait" -> threads.add(start(Mounts::waitOnLock));
            case "enter" -> {
                synchronized (LOCK) {
                    threads.add(start(Mounts::enterLock));
                    while (threads.get(0).getState() != Thread.State.BLOCKED) Thread.sleep(1);
                    Thread.sleep(20);
                }
            }
            default -> throw new IllegalArgumentException(name);
        }
        return threads;
    }

    public static void main(String[] args) throws Exception {
        start(Mounts::hop).join();
        List<Thread> old = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            old.add(start(() -> {
                GATE.acquire();
                hop();
            }));
        }
        settle();
        MOUNTS.values().forEach(count -> count.set(0));
        System.out.println("{}");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            StringJoiner answer = new StringJoiner(",", "{", "}");
            for (Thread thread : step(line, old)) {
                thread.join();
                answer.add("\"" + thread.threadId() + "\":" + MOUNTS.get(thread));
            }
            settle();
            System.out.println(answer);
        }
        System.exit(0);
    }
}
