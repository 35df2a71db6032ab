package workloads;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.Pipe;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.SecureDirectoryStream;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/** Steps for {@link Timed} that use files. Each moves enough bytes in one call to take a while. */
public final class FileWork {
    private static final int SIZE = 16 << 20;

    private FileWork() {}

    public static void main(String[] args) throws Exception {
        Map<String, Timed.Step> steps = new HashMap<>();
        steps.put("missing", words -> loadOverrides(words[0], Integer.parseInt(words[1])));
        steps.put("below", words -> openBelow(words[0], words[1]));
        steps.put("read", words -> readArchive(words[0]));
        steps.put("write", words -> writeJournal(words[0]));
        steps.put("variants", words -> useChannel(words[0], words[1]));
        steps.put("deleted", words -> writeDeleted(words[0]));
        steps.put("streams", words -> waitForStreams());
        Timed.serve(steps);
    }

    static int loadOverrides(String path, int times) throws IOException {
        int failures = 0;
        for (int i = 0; i < times; i++) {
            try {
                new FileInputStream(path).close();
            } catch (FileNotFoundException e) {
                failures++;
            }
        }
        return failures;
    }

    /** By openat(), from the folder's descriptor. */
    static int openBelow(String folder, String name) throws IOException {
        try (SecureDirectoryStream<Path> stream =
                (SecureDirectoryStream<Path>) Files.newDirectoryStream(Paths.get(folder))) {
            stream.newByteChannel(Paths.get(name), Collections.singleton(READ)).close();
            return 0;
        } catch (NoSuchFileException e) {
            return 1;
        }
    }

    static int readArchive(String path) throws IOException {
        try (FileInputStream in = new FileInputStream(path)) {
            return in.read(new byte[SIZE]);
        }
    }

    static int writeJournal(String path) throws IOException {
        try (FileOutputStream out = new FileOutputStream(path)) {
            out.write(new byte[SIZE]);
            out.getFD().sync();
            return SIZE;
        }
    }

    /** In order: pwrite, writev, fdatasync, pread, readv, msync, and a transfer to `copy`. */
    static int useChannel(String path, String copy) throws IOException {
        try (FileChannel file = FileChannel.open(Paths.get(path), CREATE, READ, WRITE);
                FileChannel target = FileChannel.open(Paths.get(copy), CREATE, WRITE)) {
            ByteBuffer bytes = ByteBuffer.allocateDirect(SIZE);
            file.write(bytes.duplicate(), 0);
            file.write(new ByteBuffer[] {bytes.duplicate()});
            file.force(false);
            file.read(bytes.duplicate(), 0);
            file.position(0).read(new ByteBuffer[] {bytes.duplicate()});
            MappedByteBuffer mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
            mapped.put(bytes);
            mapped.force();
            file.transferTo(0, SIZE, target);
            return SIZE;
        }
    }

    static int writeDeleted(String path) throws IOException {
        try (FileOutputStream out = new FileOutputStream(path)) {
            Files.delete(Paths.get(path));
            out.write(new byte[SIZE]);
            return SIZE;
        }
    }

    /** Slow reads of what is no file. */
    static int waitForStreams() throws IOException {
        Pipe pipe = Pipe.open();
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                Socket client = new Socket(loopback, server.getLocalPort());
                Socket served = server.accept()) {
            return waitForByte(pipe.source(), pipe.sink())
                    + waitForByte(Channels.newChannel(served.getInputStream()), Channels.newChannel(client.getOutputStream()));
        }
    }

    private static int waitForByte(ReadableByteChannel from, WritableByteChannel to) throws IOException {
        new Thread(() -> {
            try {
                Thread.sleep(30);
                to.write(ByteBuffer.allocate(1));
            } catch (InterruptedException | IOException e) {
                throw new IllegalStateException(e);
            }
        }).start();
        return from.read(ByteBuffer.allocate(1));
    }
}
