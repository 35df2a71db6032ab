package com.example.shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** Usage: Shop INVOICE-FILE. A small service on a free loopback port, with a few slow requests. */
public final class Shop {
    private static final int WORKERS = 4;

    private Shop() {}

    public static void main(String[] args) throws IOException {
        Map<Route, Supplier<String>> handlers = Map.of(
                Route.INVOICE, new InvoiceArchive(Path.of(args[0]))::readInvoice,
                Route.EXPORT, new OrderExports()::buildExport,
                Route.RELOAD, new PriceCache()::reload,
                Route.ORDER, new Ledger()::postOrder,
                Route.QUOTE, new Quotes(Executors.newFixedThreadPool(2, named("pricing-")))::getQuote,
                Route.SEARCH, new Catalog()::search);

        // Otherwise every reply waits 40 ms for a delayed ACK.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        handlers.forEach((route, handler) ->
                server.createContext(route.path, exchange -> reply(exchange, handler.get())));
        server.setExecutor(Executors.newFixedThreadPool(WORKERS, named("shop-request-worker-")));
        server.start();
        System.out.println("listening on port " + server.getAddress().getPort());
    }

    private static void reply(HttpExchange exchange, String text) throws IOException {
        byte[] body = text.getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(200, body.length);
        try (OutputStream out = exchange.getResponseBody()) {
            out.write(body);
        }
    }

    private static ThreadFactory named(String prefix) {
        AtomicInteger count = new AtomicInteger();
        return task -> new Thread(task, prefix + count.incrementAndGet());
    }
}
