package workloads;

import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.util.Collections;

/** Usage: Ledger FILE. The step `read` maps the file and reads a byte of each page. */
public final class Ledger {
    private static final int PAGE = 4096;
    static volatile long balance;

    private Ledger() {}

    public static void main(String[] args) throws Exception {
        Steps.serve(Collections.singletonMap("read", () -> audit(args[0])));
    }

    private static void audit(String path) throws Exception {
        try (FileChannel file = FileChannel.open(Paths.get(path))) {
            balance = sumEntries(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()));
        }
    }

    /** Reads backwards, so that read-ahead cannot get in front of it. */
    private static long sumEntries(MappedByteBuffer entries) {
        long sum = 0;
        for (int at = entries.capacity() - PAGE; at >= 0; at -= PAGE) {
            sum += entries.get(at);
        }
        return sum;
    }
}
