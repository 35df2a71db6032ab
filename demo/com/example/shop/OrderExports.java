package com.example.shop;

import java.util.ArrayDeque;
import java.util.Deque;

/** Exports are kept for download, so each new one lands in heap that was never touched before. */
final class OrderExports {
    private static final int EXPORT_BYTES = 2_000_000;
    private static final int KEPT = 32;

    private final Deque<byte[]> recent = new ArrayDeque<>();

    synchronized String buildExport() {
        byte[] export = new byte[EXPORT_BYTES];
        recent.addLast(export);
        if (recent.size() > KEPT) {
            recent.removeFirst();
        }
        return Integer.toString(export.length);
    }
}
