package workloads;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/**
 * The stand-in for Kafka, with the steps of {@link Messages}. The arguments are a port and a role: "send" is the
 * broker of one consumer, and "poll" commits after each batch.
 */
public final class Kafka {
    private Kafka() {}

    public static void main(String[] args) throws Exception {
        int port = Integer.parseInt(args[0]);
        if (args[1].equals("send")) serve(new ServerSocket(port, 1, InetAddress.getLoopbackAddress()));
        KafkaConsumer consumer = new KafkaConsumer(port);
        Messages.loop("consumer", () -> {
            if (Messages.handle(consumer.poll(200)) > 0) consumer.commitSync();
            return null;
        });
        Messages.consume();
    }

    private static void serve(ServerSocket server) throws Exception {
        CompletableFuture<Socket> consumer = new CompletableFuture<>();
        Messages.loop("commits", () -> {
            Socket socket = server.accept();
            socket.setTcpNoDelay(true);
            consumer.complete(socket);
            while (socket.getInputStream().read() == KafkaConsumer.COMMIT) {
                Thread.sleep(2);
                send(socket, KafkaConsumer.COMMIT);
            }
            return null;
        });
        Messages.produce(() -> {
            send(consumer.get(), KafkaConsumer.EMPTY_FETCH);
            Thread.sleep(3);
            send(consumer.get(), KafkaConsumer.RECORD);
        });
    }

    /** Before JDK 13, threads that call write(int) share one buffer, and can overwrite each other's byte. */
    private static void send(Socket socket, byte kind) throws IOException {
        socket.getOutputStream().write(new byte[] {kind});
    }
}
