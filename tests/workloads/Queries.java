package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/**
 * A JDBC client. Each line of input is a step, which runs on a virtual thread if "virtual" comes
 * first. Its answer has `from`, `to`, `vthread`, each query's `durations`, and the last `error`.
 *
 * <pre>
 * connect URL            the connection of the steps that follow
 * plain COUNT SQL        in sendPlain()
 * prepared COUNT SQL     in sendPrepared(); each ? is bound to "bound-secret"
 * transaction COUNT SQL  likewise, each followed by a commit
 * batch COUNT SQL        one batch of that many, in sendBatch()
 * timeout MILLISECONDS   of the connection's reads
 * raw PORT WRITE...      each is pieces of Base64 with commas; its reply is read bytewise, up to a ~
 * </pre>
 */
public final class Queries {
    private Connection connection;
    private final Map<String, PreparedStatement> statements = new HashMap<>();
    private final List<Long> durations = new ArrayList<>();
    private String error;

    private static boolean drain(Statement statement, boolean hasRows) throws SQLException {
        if (hasRows) {
            try (ResultSet rows = statement.getResultSet()) {
                while (rows.next()) {
                    rows.getString(1);
                }
            }
        }
        return hasRows;
    }

    private boolean sendPlain(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            return drain(statement, statement.execute(sql));
        }
    }

    private PreparedStatement bind(String sql) throws SQLException {
        if (!statements.containsKey(sql)) {
            statements.put(sql, connection.prepareStatement(sql));
        }
        PreparedStatement statement = statements.get(sql);
        for (long i = sql.chars().filter(c -> c == '?').count(); i > 0; i--) {
            statement.setString((int) i, "bound-secret");
        }
        return statement;
    }

    private boolean sendPrepared(String sql) throws SQLException {
        PreparedStatement statement = bind(sql);
        return drain(statement, statement.execute());
    }

    private int[] sendBatch(int count, String sql) throws SQLException {
        for (int i = 0; i < count; i++) {
            bind(sql).addBatch();
        }
        return statements.get(sql).executeBatch();
    }

    private void time(Callable<?> query) throws Exception {
        long from = System.nanoTime();
        try {
            query.call();
        } catch (SQLException e) {
            error = e.getErrorCode() > 0 ? String.valueOf(e.getErrorCode()) : e.getSQLState();
        }
        durations.add(System.nanoTime() - from);
    }

    private void repeat(String kind, int count, String sql) throws Exception {
        boolean commits = kind.equals("transaction");
        connection.setAutoCommit(!commits);
        for (int i = 0; i < count; i++) {
            time(() -> kind.equals("plain") ? sendPlain(sql) : sendPrepared(sql));
            if (commits) {
                connection.commit();
            }
        }
        if (commits) {
            connection.setAutoCommit(true);
        }
    }

    private static void sendRaw(int port, String writes) throws Exception {
        try (SocketChannel socket = SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port))) {
            for (String write : writes.split(" ")) {
                socket.write(
                        Arrays.stream(write.split(","))
                                .map(piece -> ByteBuffer.wrap(Base64.getDecoder().decode(piece)))
                                .toArray(ByteBuffer[]::new));
                ByteBuffer last = ByteBuffer.allocate(1);
                do {
                    last.clear();
                } while (socket.read(last) > 0 && last.get(0) != '~');
            }
        }
    }

    /** A time of day with no query near it, since that clock is coarse. */
    private static long quietMoment() throws InterruptedException {
        Thread.sleep(3);
        long now = System.currentTimeMillis() * 1_000_000;
        Thread.sleep(3);
        return now;
    }

    private String step(String line, boolean virtual) throws Exception {
        String[] words = line.split(" ", 3);
        durations.clear();
        error = "0";
        long from = quietMoment();
        switch (words[0]) {
            case "connect":
                statements.clear();
                connection = DriverManager.getConnection(words[1]);
                break;
            case "timeout":
                connection.setNetworkTimeout(Runnable::run, Integer.parseInt(words[1]));
                break;
            case "batch":
                time(() -> sendBatch(Integer.parseInt(words[1]), words[2]));
                break;
            case "raw":
                sendRaw(Integer.parseInt(words[1]), words[2]);
                break;
            default:
                repeat(words[0], Integer.parseInt(words[1]), words[2]);
        }
        return String.format(
                "{\"from\":\"%d\",\"to\":\"%d\",\"vthread\":%d,\"durations\":%s,\"error\":\"%s\"}",
                from, quietMoment(), virtual ? Thread.currentThread().getId() : 0, durations, error);
    }

    public static void main(String[] args) throws Exception {
        Queries queries = new Queries();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("{}");
        for (String line; (line = input.readLine()) != null; ) {
            boolean virtual = line.startsWith("virtual ");
            String rest = line.substring(virtual ? "virtual ".length() : 0);
            FutureTask<String> task = new FutureTask<>(() -> queries.step(rest, virtual));
            if (virtual) {
                Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
            } else {
                task.run();
            }
            System.out.println(task.get());
        }
    }
}
