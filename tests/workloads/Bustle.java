package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;

/** Does a step for each line of input, and answers with the JVM's and the kernel's counts so far. */
public final class Bustle {
    private static final String SLY_NAME = "a b=1\n\u001b[2J\u6f22\u5b57";
    static volatile Object garbage;
    private static volatile long nanos;
    private static volatile int line;
    private static int classes;

    private Bustle() {}

    public static void main(String[] args) throws Exception {
        Map<String, Steps.Step> steps = new HashMap<>();
        steps.put("count", () -> {});
        steps.put("churn", Bustle::churn);
        steps.put("nap", () -> start(Bustle::nap).join());
        steps.put("virtual", Bustle::napOnVirtualThread);
        steps.put("serve", Bustle::serve);
        steps.put("overlap", Bustle::collectDuringNap);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        counts(); // Loads the classes that counting needs.
        System.out.println(counts());
        for (String step; (step = in.readLine()) != null; ) {
            steps.get(step).run();
            System.out.println(counts());
        }
    }

    private static String counts() throws Exception {
        long collections = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            collections += collector.getCollectionCount();
        }
        String stat = new String(Files.readAllBytes(Paths.get("/proc/self/stat")), "ISO-8859-1");
        return String.format("{\"minor_faults\": %s, \"collections\": %d, \"class_loads\": %d, \"thread_starts\": %d, \"nanos\": %d, \"line\": %d}",
                stat.substring(stat.lastIndexOf(')') + 2).split(" ")[7], collections,
                ManagementFactory.getClassLoadingMXBean().getTotalLoadedClassCount(),
                ManagementFactory.getThreadMXBean().getTotalStartedThreadCount(), nanos, line);
    }

    private static Runnable unchecked(Steps.Step step) {
        return () -> {
            try {
                step.run();
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        };
    }

    private static Thread start(Steps.Step step) {
        Thread thread = new Thread(unchecked(step), SLY_NAME);
        thread.start();
        return thread;
    }

    /** Allocates 400 MiB, and starts threads and loads classes. */
    private static void churn() throws Exception {
        for (int i = 0; i < 400 << 10; i++) {
            garbage = new byte[1024 - 16];
        }
        for (int i = 0; i < 30; i++) {
            start(() -> {}).join();
            ClassLoader loader = new ClassLoader() {};
            garbage = java.lang.reflect.Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (proxy, method, args) -> classes++);
        }
    }

    private static void nap() throws Exception {
        line = new Throwable().getStackTrace()[0].getLineNumber() + 2;
        long start = System.nanoTime();
        Thread.sleep(300);
        nanos = System.nanoTime() - start;
    }

    private static void napOnVirtualThread() throws Exception {
        Runnable task = unchecked(() -> {
            nap();
            Thread.yield();
        });
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    private static void collectDuringNap() throws Exception {
        Object[] live = new Object[300_000];
        java.util.Arrays.setAll(live, i -> new int[1]);
        garbage = live;
        Thread napper = start(Bustle::nap);
        while (napper.isAlive()) {
            System.gc();
        }
    }

    /** Serves 50 requests to itself, with pauses between them. The last takes 100 ms. */
    private static void serve() throws Exception {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(listener.getInetAddress(), listener.getLocalPort());
                Socket accepted = listener.accept()) {
            Thread server = start(() -> answer(accepted));
            for (int i = 1; i <= 50; i++) {
                Thread.sleep(10);
                ask(client, i == 50 ? 100 : 0);
            }
            client.shutdownOutput();
            server.join();
        }
    }

    private static void ask(Socket socket, int millis) throws Exception {
        socket.getOutputStream().write(millis);
        socket.getInputStream().read();
    }

    private static void answer(Socket socket) throws Exception {
        for (int millis; (millis = socket.getInputStream().read()) >= 0; ) {
            Thread.sleep(millis);
            socket.getOutputStream().write(0);
        }
    }
}
