package com.example.shop;

/** What the shop serves, and how often the load asks for it. A planted stall is one more row. */
enum Route {
    /** Planted: major faults in a mapped file that is not in the page cache. */
    INVOICE("/invoice", 33),
    /** Planted: minor faults in heap that has never been touched. */
    EXPORT("/export", 401),
    /** Planted: a call of System.gc(), which stops every thread. */
    RELOAD("/reload", 251),
    /** Planted: a contended monitor. Orders come in bursts, and queue for it. */
    ORDER("/order", 467, 3),
    /** Planted: a sleep on a thread of another pool, for which the request waits. */
    QUOTE("/quote", 13),
    /** Harmless, though it uses the most CPU. It takes every request that the others leave. */
    SEARCH("/search", 1);

    final String path;
    private final int everyNth;
    private final int inARow;

    Route(String path, int everyNth) {
        this(path, everyNth, 1);
    }

    Route(String path, int everyNth, int inARow) {
        this.path = path;
        this.everyNth = everyNth;
        this.inARow = inARow;
    }

    static Route ofRequest(long number) {
        for (Route route : values()) {
            if (number % route.everyNth < route.inARow) {
                return route;
            }
        }
        return SEARCH;
    }
}
