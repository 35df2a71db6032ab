package workloads;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Drives a Java workload as workload.h does a C one. Each line of input is "STEP THREAD-NAME", and
 * runs on a new thread of that name. The answer has the kernel's counts for that thread.
 */
final class Steps {
    interface Step {
        void run() throws Exception;
    }

    // Fields of /proc/PID/stat, counted from the one after the command's name.
    private static final int MINOR_FAULTS = 7;
    private static final int MAJOR_FAULTS = 9;
    private static final long STACK_BYTES = 16 << 20;

    private Steps() {}

    static void serve(Map<String, Step> steps) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        measure(() -> {}); // Loads the classes that measuring needs.
        System.out.println("{\"version\": \"" + System.getProperty("java.version") + "\"}");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ", 2);
            // The thread stays, as one of a pool does.
            ExecutorService pool = Executors.newSingleThreadExecutor(
                    task -> new Thread(null, task, words[1], STACK_BYTES));
            try {
                System.out.println(pool.submit(() -> measure(steps.get(words[0]))).get());
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        }
        System.exit(0);
    }

    private static String measure(Step step) throws Exception {
        long minor = counter(MINOR_FAULTS);
        long major = counter(MAJOR_FAULTS);
        step.run();
        return String.format("{\"tid\": %s, \"minor\": %d, \"major\": %d}",
                Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName(),
                counter(MINOR_FAULTS) - minor, counter(MAJOR_FAULTS) - major);
    }

    private static long counter(int field) throws IOException {
        byte[] bytes = Files.readAllBytes(Paths.get("/proc/thread-self/stat"));
        String stat = new String(bytes, StandardCharsets.ISO_8859_1);
        return Long.parseLong(stat.substring(stat.lastIndexOf(')') + 2).split(" ")[field]);
    }
}
