package com.example.shop;

import java.util.Random;
import java.util.concurrent.ThreadLocalRandom;

/** The ordinary work: it leads a CPU profile, and has nothing to do with the slow requests. */
final class Catalog {
    private static final int PRODUCTS = 200_000;
    private static final int MAX_CENTS = 1_000_000;

    private final int[] prices = new Random(1).ints(PRODUCTS, 0, MAX_CENTS).toArray();

    /** The product whose price is nearest to a customer's budget. */
    String search() {
        int budget = ThreadLocalRandom.current().nextInt(MAX_CENTS);
        int best = 0;
        for (int product = 1; product < prices.length; product++) {
            if (Math.abs(prices[product] - budget) < Math.abs(prices[best] - budget)) {
                best = product;
            }
        }
        return Integer.toString(best);
    }
}
