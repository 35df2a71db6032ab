package workloads;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Collections;

/** Serves 200 requests of a client that it starts, and sleeps in four. For guests that have only a shell. */
public final class Pings {
    private static final int REQUESTS = 200;

    private Pings() {}

    public static void main(String[] args) throws Exception {
        ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Steps.serve(Collections.singletonMap("serve", () -> {
            String loop = "for i in $(seq " + REQUESTS + "); do wget -qO- http://127.0.0.1:" + listener.getLocalPort() + "/; done";
            Process client = new ProcessBuilder("/bin/sh", "-c", loop).start();
            for (int i = 1; i <= REQUESTS; i++) {
                try (Socket socket = listener.accept()) {
                    socket.getInputStream().read(new byte[4096]);
                    if (i % 50 == 0) {
                        dawdle();
                    }
                    socket.getOutputStream().write("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n.".getBytes(StandardCharsets.US_ASCII));
                }
            }
            client.waitFor();
        }));
    }

    private static void dawdle() throws InterruptedException {
        Thread.sleep(300);
    }
}
