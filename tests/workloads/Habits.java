package workloads;

import java.util.HashMap;
import java.util.Map;

/** Steps for {@link Timed} that people hunt for. Each is "STEP TIMES". */
public final class Habits {
    static final class Inventory {}

    private static final Inventory INVENTORY = new Inventory();
    private static int total;

    private Habits() {}

    public static void main(String[] args) throws Exception {
        Map<String, Timed.Step> steps = new HashMap<>();
        steps.put("print", repeated(words -> warnOfRetry()));
        steps.put("gc", repeated(words -> trimCache()));
        steps.put("contend", repeated(words -> restock()));
        steps.put("threads", repeated(words -> sendMail()));
        steps.put("checkout", repeated(words -> checkout()));
        steps.put("preview", repeated(words -> preview()));
        Timed.serve(steps);
    }

    private static Timed.Step repeated(Timed.Step step) {
        return words -> {
            for (int i = Integer.parseInt(words[0]); i > 0; i--) {
                step.run(words);
            }
            return words[0];
        };
    }

    static Object warnOfRetry() {
        System.out.println("retrying the payment");
        return null;
    }

    static Object trimCache() {
        System.gc();
        return null;
    }

    /** Holds the monitor until another thread has been blocked on it for a while. */
    static Object restock() throws InterruptedException {
        Thread buyer = new Thread(Habits::reserve, "buyer");
        synchronized (INVENTORY) {
            buyer.start();
            do {
                Thread.sleep(1);
            } while (buyer.getState() != Thread.State.BLOCKED);
            Thread.sleep(20);
        }
        buyer.join();
        return null;
    }

    static void reserve() {
        synchronized (INVENTORY) {
            total++;
        }
    }

    static Object sendMail() throws InterruptedException {
        Thread sender = new Thread("mail");
        sender.start();
        sender.join();
        return null;
    }

    static int price(int items) {
        return total += items;
    }

    static Object checkout() {
        return price(3);
    }

    static Object preview() {
        return price(1);
    }
}
