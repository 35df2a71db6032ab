package workloads;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/** Makes known numbers of system calls and of Java calls, from known places. */
public final class Callers {
    private static final int DEPTH = 60;
    private static long sink;

    private Callers() {}

    public static void main(String[] args) throws Exception {
        FileOutputStream out = new FileOutputStream("/dev/null");
        Map<String, Steps.Step> steps = new HashMap<>();
        steps.put("greet", () -> greet(out));
        steps.put("collect", Callers::collect);
        steps.put("flood", () -> descend(DEPTH, out));
        steps.put("look", Callers::look);
        steps.put("call", () -> callOften(30));
        steps.put("warm", () -> callOften(40_000));
        Steps.serve(steps);
    }

    private static void greet(FileOutputStream out) throws IOException {
        out.write("hello, wide world\n".getBytes(StandardCharsets.UTF_8));
        out.write("hello, wide world\n".getBytes(StandardCharsets.UTF_8), 0, 5);
    }

    private static void collect() {
        System.gc();
    }

    private static void look() {
        for (int i = 0; i < 30; i++) {
            sink += new File("/missing/" + i % 3).exists() ? 1 : 0;
        }
    }

    /** The three stacks differ in one frame only, and have the same size. */
    private static void descend(int depth, FileOutputStream out) throws IOException {
        if (depth > 0) {
            descend(depth - 1, out);
            return;
        }
        byte[] bytes = new byte[7];
        for (int i = 0; i < 20_000; i++) {
            left(out, bytes);
            left(out, bytes);
            if (i % 4 == 0) {
                right(out, bytes);
            }
        }
    }

    private static void left(FileOutputStream out, byte[] bytes) throws IOException {
        out.write(bytes);
    }

    private static void right(FileOutputStream out, byte[] bytes) throws IOException {
        out.write(bytes);
    }

    private static void callOften(int times) {
        for (int i = 0; i < times; i++) {
            buyer(i);
            if (i % 3 == 0) {
                seller(i);
            }
        }
    }

    private static void buyer(int amount) {
        sink += price(amount);
    }

    private static void seller(int amount) {
        sink -= price(amount);
    }

    private static long price(int amount) {
        return amount * 3L + sink % 7;
    }
}
