package com.example.shop;

/** Each order is signed while the ledger's monitor is held, so the next orders wait for it. */
final class Ledger {
    private static final int SIGNING_ROUNDS = 3_000_000;

    private long signature = 1;

    String postOrder() {
        synchronized (this) {
            signature = sign(signature);
            return Long.toHexString(signature);
        }
    }

    private static long sign(long previous) {
        long hash = previous;
        for (int round = 0; round < SIGNING_ROUNDS; round++) {
            hash = (hash ^ hash >>> 29) * 0x9e3779b97f4a7c15L + round;
        }
        return hash;
    }
}
