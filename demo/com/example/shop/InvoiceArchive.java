package com.example.shop;

import java.io.IOException;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.atomic.AtomicLong;

/** Old invoices in a mapped file. A read looks like a memory access, and waits for the disk. */
final class InvoiceArchive {
    private static final int LINES_PER_INVOICE = 32;
    /** The kernel maps this much around a fault, so nearer lines would come for free. */
    private static final int LINE_SPACING = 64 * 1024;
    /** A prime: the lines are scattered, and none is read twice before all have been. */
    private static final int STEP = 1543;
    private static final long RELOAD_MILLIS = 1000;

    private final MappedByteBuffer archive;
    private final AtomicLong nextLine = new AtomicLong();

    InvoiceArchive(Path file) throws IOException {
        try (FileChannel channel = FileChannel.open(file)) {
            archive = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size());
        }
        if (Boolean.getBoolean("shop.loadArchive")) {
            archive.load();
            // Some hosts take idle pages back within seconds.
            new Timer("archive-loader", true).schedule(new TimerTask() {
                @Override
                public void run() {
                    archive.load();
                }
            }, RELOAD_MILLIS, RELOAD_MILLIS);
        }
    }

    String readInvoice() {
        int lines = archive.capacity() / LINE_SPACING;
        long first = nextLine.getAndAdd(LINES_PER_INVOICE);
        long cents = 0;
        for (long line = first; line < first + LINES_PER_INVOICE; line++) {
            cents += archive.get((int) (line * STEP % lines) * LINE_SPACING) & 0xff;
        }
        return Long.toString(cents);
    }
}
