package com.example.shop;

import java.util.Random;

/** A reload "helps" the collector with the old prices, and so stops every thread of the shop. */
final class PriceCache {
    private static final int PRICES = 1000;

    private volatile int[] prices;

    String reload() {
        prices = new Random().ints(PRICES).toArray();
        if (!Boolean.getBoolean("shop.noExplicitGc")) {
            System.gc();
        }
        return Integer.toString(prices.length);
    }
}
