package workloads;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.coyote.http2.Http2Protocol;

/**
 * A page of orders, served by Tomcat on a free loopback port until standard input ends.
 * At /orders/pooled, a thread of another pool loads them. It speaks HTTP/2 too.
 */
public final class Orders extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final Pattern CUSTOMER = Pattern.compile("([a-z]+)-(\\d+)@example\\.(com|org)");
    private static final ExecutorService POOL = Executors.newFixedThreadPool(4);

    private static final class Order {
        final String customer;
        final BigDecimal price;

        Order(Random random) {
            customer = "customer-" + random.nextInt(40) + "@example.com";
            price = BigDecimal.valueOf(random.nextInt(100_000), 2);
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        int count = Integer.parseInt(request.getParameter("count"));
        List<Order> orders = request.getPathInfo() == null ? load(count) : CompletableFuture.supplyAsync(() -> load(count), POOL).join();
        orders.sort(Comparator.comparing(order -> order.price));
        response.setContentType("text/html;charset=UTF-8");
        render(totals(orders), response.getWriter());
    }

    private static List<Order> load(int count) {
        Random random = new Random();
        List<Order> orders = new ArrayList<>();
        while (orders.size() < count) orders.add(new Order(random));
        return orders;
    }

    private static Map<String, BigDecimal> totals(List<Order> orders) {
        return orders.stream()
                .filter(order -> CUSTOMER.matcher(order.customer).matches())
                .collect(Collectors.toMap(
                        order -> order.customer, order -> order.price, BigDecimal::add, TreeMap::new));
    }

    private static void render(Map<String, BigDecimal> totals, PrintWriter page) {
        page.println("<table>");
        totals.forEach((customer, sum) -> page.printf("<tr><td>%s<td>%,.2f%n", customer, sum));
        page.println("</table>");
    }

    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(args[0]);
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        if (Boolean.getBoolean("keepConnections")) connector.setProperty("maxKeepAliveRequests", "-1");
        Http2Protocol http2 = new Http2Protocol();
        http2.setOverheadCountFactor(0);
        connector.addUpgradeProtocol(http2);
        Tomcat.addServlet(tomcat.addContext("", null), "orders", new Orders()).addMapping("/orders/*");
        tomcat.start();
        System.out.println("{\"port\":" + connector.getLocalPort() + "}");
        while (System.in.read() >= 0) {}
        tomcat.stop();
        System.exit(0);
    }
}
