package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A service that never rests: it serves itself requests, each of which naps at the end of a random
 * chain of calls, on a thread that is replaced now and then. The argument is the length of a chain.
 * A line of input is a number of milliseconds to stall for.
 */
public final class Night {
    private static final int REQUESTS_PER_THREAD = 2000;
    static volatile Object garbage;
    private static volatile long served;

    private Night() {}

    public static void main(String[] args) throws Exception {
        int depth = Integer.parseInt(args[0]);
        start("client", () -> askForever(depth));
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("{}");
        for (String line; (line = in.readLine()) != null; ) {
            long from = System.currentTimeMillis();
            stall(Long.parseLong(line));
            System.out.println("{\"from_ms\": " + from + ", \"served\": " + served + "}");
        }
        System.exit(0);
    }

    private static void stall(long millis) throws InterruptedException {
        Thread.sleep(millis);
    }

    private static void start(String name, Steps.Step step) {
        new Thread(() -> {
            try {
                step.run();
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        }, name).start();
    }

    private static void askForever(int depth) throws Exception {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            for (int worker = 1; ; worker++) {
                try (Socket client = new Socket(listener.getInetAddress(), listener.getLocalPort())) {
                    start("night-worker-" + worker, () -> answer(listener, depth));
                    for (int i = 0; i < REQUESTS_PER_THREAD; i++) {
                        client.getOutputStream().write(0);
                        client.getInputStream().read();
                    }
                }
            }
        }
    }

    private static void answer(ServerSocket listener, int depth) throws Exception {
        try (Socket socket = listener.accept()) {
            while (socket.getInputStream().read() >= 0) {
                garbage = new byte[8192];
                wander(depth);
                served++;
                socket.getOutputStream().write(0);
            }
        }
    }

    /** Each call has a line of its own, so hardly two stacks are the same. */
    private static void wander(int depth) throws InterruptedException {
        int way = ThreadLocalRandom.current().nextInt(4);
        if (depth == 0) {
            Thread.sleep(2);
        } else if (way == 0) {
            wander(depth - 1);
        } else if (way == 1) {
            wander(depth - 1);
        } else if (way == 2) {
            wander(depth - 1);
        } else {
            wander(depth - 1);
        }
    }
}
