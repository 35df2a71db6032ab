package com.example.shop;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/** A request waits for a thread of another pool, which now and then backs off before a retry. */
final class Quotes {
    private static final int FAILS_ONE_IN = 12;
    private static final int BACK_OFF_MILLIS = 20;

    private final Executor pricing;
    private final AtomicInteger calls = new AtomicInteger();

    Quotes(Executor pricing) {
        this.pricing = pricing;
    }

    String getQuote() {
        return CompletableFuture.supplyAsync(this::price, pricing).join();
    }

    private String price() {
        if (calls.incrementAndGet() % FAILS_ONE_IN == 0) {
            backOff();
        }
        return "9.90";
    }

    private static void backOff() {
        try {
            Thread.sleep(BACK_OFF_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
