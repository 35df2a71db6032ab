package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.FutureTask;

/**
 * Runs a step on a new thread for each line of input, "[virtual] STEP ARGUMENT...". The answer has
 * what the step returned, how long it took by its own clock, and the id of its Java thread.
 */
final class Timed {
    interface Step {
        Object run(String[] arguments) throws Exception;
    }

    private Timed() {}

    static void serve(Map<String, Step> steps) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("{}");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            int at = words[0].equals("virtual") ? 1 : 0;
            FutureTask<String> task = new FutureTask<>(
                    () -> time(steps.get(words[at]), Arrays.copyOfRange(words, at + 1, words.length)));
            if (at == 1) {
                Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
            } else {
                new Thread(task, "step").start();
            }
            System.out.println(task.get());
        }
    }

    @SuppressWarnings("deprecation")
    private static String time(Step step, String[] arguments) throws Exception {
        long from = System.nanoTime();
        Object result = step.run(arguments);
        long nanos = System.nanoTime() - from;
        return "{\"result\": \"" + result + "\", \"nanos\": " + nanos + ", \"thread\": " + Thread.currentThread().getId() + "}";
    }
}
