package workloads;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.Map;

/**
 * Steps for {@link Timed}: "lookup NAME", "other NAME" from another method, and "reverse ADDRESS".
 * Given names as arguments, it looks those up at once, and exits.
 */
public final class Lookups {
    private Lookups() {}

    public static void main(String[] args) throws Exception {
        for (String name : args) {
            findBackend(name);
        }
        if (args.length == 0) {
            Map<String, Timed.Step> steps = new HashMap<>();
            steps.put("lookup", words -> findBackend(words[0]));
            steps.put("other", words -> findCache(words[0]));
            steps.put("reverse", words -> nameClient(words[0]));
            Timed.serve(steps);
        }
    }

    static String findBackend(String name) {
        try {
            return InetAddress.getByName(name).getHostAddress();
        } catch (UnknownHostException e) {
            return "unknown";
        }
    }

    static String findCache(String name) throws UnknownHostException {
        return InetAddress.getAllByName(name)[0].getHostAddress();
    }

    static String nameClient(String address) throws UnknownHostException {
        return InetAddress.getByName(address).getCanonicalHostName();
    }
}
