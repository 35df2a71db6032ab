package workloads;

import java.io.ByteArrayOutputStream;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.StringReader;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;
import javax.management.ObjectName;
import org.xml.sax.InputSource;

/**
 * A service with one trouble of the JVM's own. Each request runs the job that its path names. The
 * step "once JOB" runs one at once, and "every MILLISECONDS JOB" does so from then on, on a thread
 * of its own.
 */
final class Troubles implements Application {
    private static final int MEGABYTE = 1 << 20;

    private final AtomicInteger calls = new AtomicInteger();
    private final Executor helper = Executors.newSingleThreadExecutor();
    private final List<Object> kept = new ArrayList<>();
    private Object[] carts;
    private byte[] archive;
    private final byte[] packed = new byte[4 * MEGABYTE];
    private String folder;
    private ByteBuffer index;
    private int indexAt;
    private volatile Object sink;
    private volatile long rate = 1_000_033;

    @Override
    public void configure(Service service) {
        folder = service.option("folder", null);
    }

    @Override
    public void handle(Exchange exchange) throws Exception {
        run(exchange.path().substring(1));
        exchange.reply("ok\n");
    }

    @Override
    public String step(String[] words) throws Exception {
        if (words[0].equals("once")) run(words[1]);
        else new Thread(() -> repeat(Long.parseLong(words[1]), words[2]), "chores").start();
        return "{}";
    }

    private void repeat(long millis, String job) {
        try {
            for (;;) {
                Thread.sleep(millis);
                run(job);
            }
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    /** Whether this is the one call in so many. */
    private boolean oneIn(int count) {
        return calls.incrementAndGet() % count == 0;
    }

    private void run(String job) throws Exception {
        switch (job) {
            case "nothing": break;
            case "render": render(200); break;
            case "renderMuch": render(2000); break;
            case "renderRarely": if (oneIn(25)) render(20_000); break;
            case "search": if (oneIn(50)) search(); break;
            case "saveOrder": if (oneIn(50)) saveOrder(); break;
            case "convertRarely": sink = convertAll(oneIn(100) ? 6_000_000 : 5_000); break;
            case "fillCarts": fillCarts(); break;
            case "editCarts": editCarts(); break;
            case "remember": remember(); break;
            case "openSpool": openSpool(); break;
            case "sumLedger": sumLedger(); break;
            case "copyArchive": copyArchive(); break;
            case "packArchive": packArchive(); break;
            case "loadRules": loadRules(); break;
            case "readUpload": readUpload(); break;
            case "countObjects": countObjects(); break;
            case "shareLocks": shareLocks(); break;
            case "startIdlers": startIdlers(); break;
            case "tidyUp": tidyUp(); break;
            case "fillCodeCache": fillCodeCache(); break;
            case "firstUse": if (oneIn(150)) firstUse(calls.get() / 150); break;
            case "score": if (oneIn(25)) sink = score(150_000); break;
            case "scoreHuge": if (oneIn(25)) sink = scoreHuge(150_000); break;
            case "convert": sink = convertAll(oneIn(25) ? 1_500_000 : 5_000); break;
            case "audit": audit(); break;
            default: throw new IllegalArgumentException("no such job: " + job);
        }
    }

    private void render(int kilobytes) {
        for (int i = 0; i < kilobytes; i++) sink = new byte[1008]; // line: render
    }

    /** Keeps 72 MB. */
    private void fillCarts() {
        carts = new Object[500_000];
        for (int i = 0; i < carts.length; i++) carts[i] = new long[16];
    }

    private void editCarts() {
        for (int i = 0; i < 400; i++) carts[ThreadLocalRandom.current().nextInt(carts.length)] = new long[16];
    }

    private void remember() {
        render(200);
        Object[] visit = new Object[1500];
        for (int i = 0; i < visit.length; i++) visit[i] = new long[2];
        synchronized (kept) {
            kept.add(visit);
        }
    }

    private void openSpool() {
        sink = ByteBuffer.allocateDirect(80 * MEGABYTE); // line: openSpool
    }

    private void sumLedger() {
        long sum = 1;
        long divisor = rate;
        for (int i = 0; i < 30_000_000; i++) sum = (sum * 33 + i) % divisor; // line: sumLedger
        sink = sum;
    }

    private byte[] archive(int megabytes) {
        if (archive == null) {
            archive = new byte[megabytes * MEGABYTE];
            Random random = new Random(7);
            for (int i = 0; i < Math.min(archive.length, 8 * MEGABYTE); i++) archive[i] = (byte) random.nextInt(50);
        }
        return archive;
    }

    private void copyArchive() {
        byte[] all = archive(400);
        for (int i = 0; i < 4; i++) System.arraycopy(all, 0, all, 3, all.length - 3); // line: copyArchive
    }

    private void packArchive() {
        byte[] all = archive(4);
        Deflater deflater = new Deflater();
        deflater.setInput(all);
        deflater.finish();
        deflater.deflate(packed); // line: packArchive
        deflater.end();
    }

    private static final class RuleLoader extends ClassLoader {
        private static final byte[] CODE = read();

        private static byte[] read() {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (InputStream in = Troubles.class.getResourceAsStream("Troubles$Rule.class")) {
                for (int next; (next = in.read()) >= 0; ) bytes.write(next);
            } catch (java.io.IOException e) {
                throw new IllegalStateException(e);
            }
            return bytes.toByteArray();
        }

        Class<?> define() {
            return defineClass(null, CODE, 0, CODE.length);
        }
    }

    /** javac copies each `finally` twice, so nested ones make much bytecode of little source. */
    @SuppressWarnings("finally")
    public static final class Rule implements IntUnaryOperator {
        @Override
        public int applyAsInt(int n) {
            try { n /= 3; } finally { try { n /= n | 1; } finally { try { n /= n | 2; } finally {
            try { n /= n | 3; } finally { try { n /= n | 4; } finally { try { n /= n | 5; } finally {
            n++; } } } } } }
            return n;
        }
    }

    private void loadRules() {
        for (int i = 0; i < 8; i++) sink = new RuleLoader().define();
    }

    private void fillCodeCache() throws Exception {
        for (int i = 0; i < 900; i++) {
            IntUnaryOperator rule = (IntUnaryOperator) new RuleLoader().define().getConstructor().newInstance();
            for (int call = 0; call < 600; call++) rule.applyAsInt(call);
            kept.add(rule);
        }
    }

    /** Goes round the file "index" of the service's folder. */
    private synchronized void search() throws Exception {
        if (index == null) {
            try (FileChannel file = FileChannel.open(Paths.get(folder, "index"))) {
                index = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
            }
        }
        for (int i = 0; i < 2500; i++) {
            indexAt = (indexAt + 4096) % index.capacity();
            sink = index.get(indexAt); // line: search
        }
    }

    private void saveOrder() throws Exception {
        try (FileOutputStream file = new FileOutputStream(folder + "/order")) {
            file.write(packed, 0, MEGABYTE / 4);
            file.getFD().sync(); // line: saveOrder
        }
    }

    private void readUpload() {
        sink = new byte[600_000]; // line: readUpload
        editCarts();
    }

    private void countObjects() throws Exception {
        sink = ManagementFactory.getPlatformMBeanServer().invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"),
                "gcClassHistogram", new Object[] {null}, new String[] {String[].class.getName()});
    }

    /**
     * Takes locks that another thread took first. Each has a class of its own, since HotSpot stops
     * biasing a class whose locks are often shared.
     */
    private void shareLocks() throws Exception {
        Object[] locks = new Object[20];
        for (int i = 0; i < locks.length; i++) locks[i] = new RuleLoader().define().getConstructor().newInstance();
        Runnable takeAll = () -> {
            for (Object lock : locks) {
                synchronized (lock) {
                    sink = lock;
                }
            }
        };
        CompletableFuture.runAsync(takeAll, helper).join();
        takeAll.run();
    }

    /** Each safepoint has to look at every thread. */
    private static void startIdlers() {
        for (int i = 0; i < 2500; i++) {
            new Thread(null, () -> {
                for (;;) LockSupport.park();
            }, "idler-" + i, 256 << 10).start();
        }
    }

    private void tidyUp() {
        System.gc(); // line: tidyUp
    }

    private void firstUse(int number) throws Exception {
        InputSource document = new InputSource(new StringReader("<order/>"));
        switch (number) {
            case 1: sink = javax.xml.parsers.DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(document); break;
            case 2: sink = javax.net.ssl.SSLContext.getDefault(); break;
            case 3: sink = javax.xml.xpath.XPathFactory.newInstance().newXPath().evaluate("/order", document); break;
            case 4: sink = ManagementFactory.getPlatformMBeanServer(); break;
            default: sink = java.time.ZonedDateTime.now().format(java.time.format.DateTimeFormatter.RFC_1123_DATE_TIME);
        }
    }

    private static int weigh(int sum, int item) {
        return sum + (item ^ 9);
    }

    /** Too long to be inlined in run(), which is compiled early. */
    private static int score(int items) {
        int sum = 0;
        for (int i = 0; i < items; i++) sum = weigh(sum, i);
        for (int i = 0; i < items; i++) sum ^= sum >> 3 & i;
        return sum;
    }

    /** Of over 8,000 bytes, as Rule is made. */
    private static int scoreHuge(int items) {
        int n = 0;
        for (int i = 0; i < 4 * items; i++) n += i ^ n >> 3;
        if (items > 0) return n;
        try { n++; } finally { try { n++; } finally { try { n++; } finally { try { n++; } finally { try { n++; } finally {
        try { n++; } finally { try { n++; } finally { try { n++; } finally { try { n++; } finally { try { n++; } finally {
        n++; } } } } } } } } } }
        return n;
    }

    private static long round(long amount, long rate) {
        return (amount * 17 + 3) % rate + amount / (rate - 4); // line: round
    }

    private long convertAll(int count) {
        long total = 1;
        long today = rate;
        for (int i = 0; i < count; i++) total = round(total + i, today); // line: convertAll
        return total;
    }

    private void audit() throws InterruptedException {
        synchronized (sink = new Object()) {
            if (oneIn(150)) awaitAuditor(); // line: audit
        }
    }

    private static void awaitAuditor() throws InterruptedException {
        Thread.sleep(60);
    }
}
