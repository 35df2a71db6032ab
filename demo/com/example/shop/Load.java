package com.example.shop;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongFunction;

/** Usage: Load PORT SECONDS|warm-up. Sends the shop a fixed number of requests over loopback. */
public final class Load {
    private static final int CLIENTS = 4;
    private static final int REQUESTS_PER_SECOND = 400;
    private static final int WARM_UP_REQUESTS = 6000;
    private static final long GRACE_NANOS = 300_000_000;

    private final int port;

    private Load(int port) {
        this.port = port;
    }

    public static void main(String[] args) throws Exception {
        Load load = new Load(Integer.parseInt(args[0]));
        if (args[1].equals("warm-up")) {
            load.send(WARM_UP_REQUESTS, 0, number -> Route.SEARCH);
            return;
        }
        int count = Integer.parseInt(args[1]) * REQUESTS_PER_SECOND;
        long[] nanos = load.send(count, 1_000_000_000L / REQUESTS_PER_SECOND, Route::ofRequest);
        Arrays.sort(nanos);
        System.out.printf("The client saw %d requests: p50 %.1f ms, p99 %.1f ms, p99.9 %.1f ms%n",
                nanos.length, millisAt(nanos, 0.5), millisAt(nanos, 0.99), millisAt(nanos, 0.999));
    }

    private static double millisAt(long[] sorted, double share) {
        return sorted[(int) Math.ceil(share * sorted.length) - 1] / 1e6;
    }

    /**
     * Sends a request every {@code gapNanos}, and returns how long each took. On a host that cannot
     * keep up, the rest are not sent, so that the load ends with the recording.
     */
    private long[] send(int count, long gapNanos, LongFunction<Route> routes) throws Exception {
        long[] nanos = new long[count];
        AtomicInteger next = new AtomicInteger();
        long start = System.nanoTime();
        Callable<Void> client = () -> {
            for (int number; (number = next.getAndIncrement()) < count; ) {
                TimeUnit.NANOSECONDS.sleep(start + number * gapNanos - System.nanoTime());
                long before = System.nanoTime();
                if (gapNanos > 0 && before - start > count * gapNanos + GRACE_NANOS) {
                    break;
                }
                get(routes.apply(number + 1));
                nanos[number] = System.nanoTime() - before;
            }
            return null;
        };

        ExecutorService pool = Executors.newFixedThreadPool(CLIENTS);
        try {
            List<Future<Void>> clients = new ArrayList<>();
            while (clients.size() < CLIENTS) {
                clients.add(pool.submit(client));
            }
            for (Future<Void> each : clients) {
                each.get();
            }
        } finally {
            pool.shutdownNow();
        }
        return Arrays.stream(nanos).filter(each -> each > 0).toArray();
    }

    private void get(Route route) throws IOException, URISyntaxException {
        String host = InetAddress.getLoopbackAddress().getHostAddress();
        URI uri = new URI("http", null, host, port, route.path, null, null);
        try (InputStream reply = uri.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            reply.readAllBytes();
        }
    }
}
