package workloads;

import java.io.DataInputStream;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/**
 * A large JVM: Crowd THREADS CLASSES. Each class is a renamed copy of one with ten methods, which
 * all get compiled. The threads call them at random, and park in them.
 */
public final class Crowd extends ClassLoader {
    private static final String TEMPLATE = "Crowd$Service00000";
    private static final long PAUSE_NS = 1_000_000_000;
    static volatile boolean isWarm;

    public static final class Service00000 implements Runnable {
        @Override public void run() { validate(); }
        private void validate() { authorize(); }
        private void authorize() { loadCustomer(); }
        private void loadCustomer() { priceBasket(); }
        private void priceBasket() { applyDiscounts(); }
        private void applyDiscounts() { reserveStock(); }
        private void reserveStock() { chargeCard(); }
        private void chargeCard() { writeOrder(); }
        private void writeOrder() { notifyCustomer(); }
        private void notifyCustomer() { pause(); }
    }

    public static void pause() {
        if (isWarm) LockSupport.parkNanos(PAUSE_NS);
    }

    private Runnable copy(String template, int number) throws Exception {
        String renamed = template.replace(TEMPLATE, String.format("Crowd$Service%05d", number));
        byte[] bytes = renamed.getBytes(StandardCharsets.ISO_8859_1);
        return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes;
        try (DataInputStream in = new DataInputStream(Crowd.class.getResourceAsStream(TEMPLATE + ".class"))) {
            in.readFully(bytes = new byte[in.available()]);
        }
        Crowd loader = new Crowd();
        Runnable[] services = new Runnable[Integer.parseInt(args[1])];
        for (int i = 0; i < services.length; i++) {
            services[i] = loader.copy(new String(bytes, StandardCharsets.ISO_8859_1), i + 1);
            for (int call = 0; call < 400; call++) services[i].run();
        }
        isWarm = true;
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            Random random = new Random(i);
            Thread thread = new Thread(() -> {
                LockSupport.parkNanos((long) (random.nextDouble() * PAUSE_NS));
                while (true) services[random.nextInt(services.length)].run();
            }, "order-worker-" + i);
            thread.setDaemon(true);
            thread.start();
        }
        System.out.println("{}");
        while (System.in.read() >= 0) {}
    }
}
