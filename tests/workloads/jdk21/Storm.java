package workloads;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Scanner;

/** storm.c on a virtual thread, 30 calls deep. Each step is a number: take about that many minor faults. */
public final class Storm {
    // More than malloc keeps for reuse, so each block is freshly mapped.
    private static final long BLOCK = 33 << 20;
    private static final int PAGE = 4096;
    private static final int DEPTH = 30;
    private static final MethodHandle ALLOCATE = unsafe("allocateMemory", long.class, long.class);
    private static final MethodHandle FREE = unsafe("freeMemory", void.class, long.class);
    private static final MethodHandle PUT = unsafe("putByte", void.class, long.class, byte.class);

    private Storm() {}

    /** By reflection, since javac warns of each use of that class by name. */
    private static MethodHandle unsafe(String name, Class<?> result, Class<?>... parameters) {
        try {
            Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return MethodHandles.lookup().bind(field.get(null), name, MethodType.methodType(result, parameters));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void touchBlock() throws Throwable {
        long block = (long) ALLOCATE.invokeExact(BLOCK);
        for (long at = 0; at < BLOCK; at += PAGE) PUT.invokeExact(block + at, (byte) 1);
        FREE.invokeExact(block);
    }

    private static void descend(int depth, long faults) throws Throwable {
        if (depth > 0) {
            descend(depth - 1, faults);
            return;
        }
        Thread.yield(); // so that the callers are frozen in the heap, as they mostly are
        for (long left = faults; left > 0; left -= BLOCK / PAGE) touchBlock();
    }

    private static long faultsSoFar() throws Exception {
        String stat = Files.readString(Path.of("/proc/self/stat"));
        return Long.parseLong(stat.substring(stat.lastIndexOf(')') + 2).split(" ")[7]);
    }

    public static void main(String[] args) throws Exception {
        System.out.println("{}");
        for (Scanner steps = new Scanner(System.in); steps.hasNextLong(); ) {
            long faults = steps.nextLong();
            long before = faultsSoFar();
            long start = System.nanoTime();
            Thread.startVirtualThread(() -> {
                try {
                    descend(DEPTH, faults);
                } catch (Throwable e) {
                    throw new IllegalStateException(e);
                }
            }).join();
            long ns = System.nanoTime() - start;
            System.out.println("{\"faults\": " + (faultsSoFar() - before) + ", \"ns\": " + ns + "}");
        }
    }
}
