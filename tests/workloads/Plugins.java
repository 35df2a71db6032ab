package workloads;

import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.management.ClassLoadingMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;

/**
 * For each line of input, "FIRST COUNT", loads that many classes named Plugins$P10000 and so on, and
 * has them unloaded at once, unless "keep" follows. Every answer has ClassLoadingMXBean's totals.
 */
public final class Plugins {
    private static final ClassLoadingMXBean CLASSES = ManagementFactory.getClassLoadingMXBean();

    private Plugins() {}

    static final class P00000 {}

    private static final class Loader extends ClassLoader {
        void install(byte[] bytes) {
            defineClass(null, bytes, 0, bytes.length);
        }
    }

    private static void answer() {
        System.out.println("{\"loaded\": " + CLASSES.getTotalLoadedClassCount()
                + ", \"unloaded\": " + CLASSES.getUnloadedClassCount() + "}");
    }

    private static String readTemplate() throws Exception {
        try (InputStream in = Plugins.class.getResourceAsStream("Plugins$P00000.class")) {
            byte[] bytes = new byte[in.available()];
            new DataInputStream(in).readFully(bytes);
            return new String(bytes, StandardCharsets.ISO_8859_1);
        }
    }

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        String template = readTemplate();
        answer();
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            for (int i = 0; i < Integer.parseInt(words[1]); i++) {
                String name = "P" + (Integer.parseInt(words[0]) + i);
                new Loader().install(template.replace("P00000", name).getBytes(StandardCharsets.ISO_8859_1));
                if (i % 20 == 19) {
                    System.gc();
                }
            }
            if (words.length == 2) {
                System.gc();
            }
            answer();
        }
    }
}
