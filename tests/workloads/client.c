/*
 * An open-loop HTTP/1.1 client for loopback.
 *
 * Usage: client PORT 4|6 plain|1.2|1.3 keep|close CONNECTIONS
 * Steps: "get|post|expect COUNT PER_SECOND PATH[,PATH]..." and "close". Connections outlast a step.
 * A path that ends in "/" gets the request's number, from 0.
 *
 * Requests are due at a steady rate, and wait only if every connection is busy. One lasts from its
 * first write to the kernel's stamp on the reply's last packet, so a busy host does not stretch it.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

enum {
    MAX_CONNECTIONS = 256,
    MAX_PATHS = 64,
    BODY_PARTS = 3,
    PART_BYTES = 2000,
    PART_GAP_US = 5000
};

struct connection {
    int fd; /* 0 while closed */
    SSL *tls;
    long long arrival; /* of the last packet that was read */
    pthread_t thread;
};

struct request {
    const char *path;
    long long start, end, handshake;
};

static struct {
    int port;
    bool ipv6, keep;
    SSL_CTX *tls;
} server;

static struct {
    bool body, expect;
    int count;
    long long start, interval;
    struct request *requests;
    atomic_int next;
} load;

static long long now(void)
{
    return nanoseconds(CLOCK_REALTIME);
}

static int receive_stamped(struct connection *connection, char *buffer, size_t size)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct iovec part = {buffer, size};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t count = recvmsg(connection->fd, &message, 0);
    if (count <= 0)
        errx(1, "the server closed a connection");

    connection->arrival = now();
    if (CMSG_FIRSTHDR(&message)) {
        struct timespec stamp;
        memcpy(&stamp, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof stamp);
        connection->arrival = stamp.tv_sec * 1000000000LL + stamp.tv_nsec;
    }
    return (int)count;
}

/* OpenSSL reads from memory, since its own reads would lose the stamps. */
static void feed_tls(struct connection *connection, int result)
{
    char buffer[16384];
    if (SSL_get_error(connection->tls, result) != SSL_ERROR_WANT_READ)
        errx(1, "TLS failed or was closed");
    BIO_write(SSL_get_rbio(connection->tls), buffer,
              receive_stamped(connection, buffer, sizeof buffer));
}

static int receive(struct connection *connection, char *buffer, int size)
{
    int count;
    if (!connection->tls)
        return receive_stamped(connection, buffer, size);
    while ((count = SSL_read(connection->tls, buffer, size)) <= 0)
        feed_tls(connection, count);
    return count;
}

static void transmit(struct connection *connection, const char *bytes, int size)
{
    if ((connection->tls ? SSL_write(connection->tls, bytes, size)
                         : write(connection->fd, bytes, size)) != size)
        err(1, "write");
}

static void open_connection(struct connection *connection)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET,
                             .sin_port = htons(server.port),
                             .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 v6 = {
        .sin6_family = AF_INET6, .sin6_port = htons(server.port), .sin6_addr = in6addr_loopback};
    int fd = socket(server.ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0), on = 1, result;

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
    if ((server.ipv6 ? connect(fd, (struct sockaddr *)&v6, sizeof v6)
                     : connect(fd, (struct sockaddr *)&v4, sizeof v4)) < 0)
        err(1, "connect");
    connection->fd = fd;
    if (!server.tls)
        return;
    connection->tls = SSL_new(server.tls);
    SSL_set_bio(connection->tls, BIO_new(BIO_s_mem()), BIO_new_socket(fd, BIO_NOCLOSE));
    while ((result = SSL_connect(connection->tls)) <= 0)
        feed_tls(connection, result);
}

static void close_connection(struct connection *connection)
{
    if (connection->tls)
        SSL_shutdown(connection->tls);
    SSL_free(connection->tls);
    if (connection->fd)
        close(connection->fd);
    connection->tls = NULL;
    connection->fd = 0;
}

static void read_reply(struct connection *connection, int status)
{
    char buffer[16384] = "", *body;
    int size = 0;

    while (!(body = strstr(buffer, "\r\n\r\n")))
        size += receive(connection, buffer + size, (int)sizeof buffer - 1 - size);
    if (atoi(buffer + strlen("HTTP/1.1 ")) != status)
        errx(1, "unexpected reply: %s", buffer);

    const char *length = strcasestr(buffer, "content-length:");
    long unread = length ? atol(strchr(length, ':') + 1) - (buffer + size - (body + 4)) : 0;
    while (unread > 0)
        unread -= receive(connection, buffer, sizeof buffer);
}

static void ask(struct connection *connection, struct request *request)
{
    char text[PART_BYTES], length[64] = "", number[16] = "";
    const char *slash = strrchr(request->path, '/');
    if (slash && !slash[1])
        snprintf(number, sizeof number, "%d", (int)(request - load.requests));
    if (load.body)
        snprintf(length, sizeof length, "Content-Length: %d\r\n", BODY_PARTS * PART_BYTES);
    int size = snprintf(text, sizeof text, "%s %s%s HTTP/1.1\r\nHost: localhost\r\n%s%s%s\r\n",
                        load.body ? "POST" : "GET", request->path, number, length,
                        load.expect ? "Expect: 100-continue\r\n" : "",
                        server.keep ? "" : "Connection: close\r\n");

    if (!connection->fd) {
        long long start = now();
        open_connection(connection);
        request->handshake = now() - start;
    }
    request->start = now();
    transmit(connection, text, size);
    if (load.expect)
        read_reply(connection, 100);
    memset(text, 'x', sizeof text);
    for (int part = 0; load.body && part < BODY_PARTS; part++) {
        usleep(PART_GAP_US);
        transmit(connection, text, PART_BYTES);
    }
    read_reply(connection, 200);
    request->end = connection->arrival;
    if (!server.keep)
        close_connection(connection);
}

static void *ask_when_due(void *connection)
{
    for (int index; (index = load.next++) < load.count;) {
        long long due = load.start + index * load.interval;
        struct timespec time = {due / 1000000000, due % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        ask(connection, &load.requests[index]);
    }
    return NULL;
}

static void plan_load(const char *step)
{
    static char list[512];
    char kind[8], *paths[MAX_PATHS], *rest = list;
    int rate, path_count = 0;

    if (sscanf(step, "%7s %d %d %511s", kind, &load.count, &rate, list) != 4 || rate < 1)
        errx(1, "no such step: %s", step);
    while (rest && path_count < MAX_PATHS)
        paths[path_count++] = strsep(&rest, ",");
    load.body = strcmp(kind, "get") != 0;
    load.expect = strcmp(kind, "expect") == 0;
    load.requests = calloc(load.count, sizeof *load.requests);
    if (!load.requests)
        err(1, "calloc");
    for (int index = 0; index < load.count; index++)
        load.requests[index].path = paths[index % path_count];
    load.interval = 1000000000LL / rate;
    load.start = nanoseconds(CLOCK_MONOTONIC);
    load.next = 0;
}

static void run_load(struct connection *connections, int count)
{
    for (int index = 0; index < count; index++)
        if (pthread_create(&connections[index].thread, NULL, ask_when_due, &connections[index]))
            errx(1, "pthread_create");
    for (int index = 0; index < count; index++)
        pthread_join(connections[index].thread, NULL);

    printf("{\"requests\": [");
    for (int index = 0; index < load.count; index++) {
        const struct request *request = &load.requests[index];
        printf("%s{\"path\": \"%s\", \"start_us\": %lld, \"dur\": %lld, \"handshake\": %lld}",
               index ? ", " : "", request->path, request->start / 1000,
               request->end - request->start, request->handshake);
    }
    printf("]}\n");
    fflush(stdout);
    free(load.requests);
}

int main(int argc, char **argv)
{
    static struct connection connections[MAX_CONNECTIONS];
    int count = argc == 6 ? atoi(argv[5]) : 0;

    if (count < 1 || count > MAX_CONNECTIONS)
        errx(2, "usage: client PORT 4|6 plain|1.2|1.3 keep|close CONNECTIONS");
    server.port = atoi(argv[1]);
    server.ipv6 = strcmp(argv[2], "6") == 0;
    server.keep = strcmp(argv[4], "keep") == 0;
    if (strcmp(argv[3], "plain") != 0) {
        server.tls = SSL_CTX_new(TLS_client_method());
        SSL_CTX_set_max_proto_version(server.tls,
                                      strcmp(argv[3], "1.2") ? TLS1_3_VERSION : TLS1_2_VERSION);
    }
    signal(SIGPIPE, SIG_IGN);
    /* Where this is refused, a request may start a little later than its stamp says. */
    setpriority(PRIO_PROCESS, 0, -20);

    say_ready();
    for (const char *step; (step = next_step());) {
        if (strcmp(step, "close\n") == 0) {
            for (int index = 0; index < count; index++)
                close_connection(&connections[index]);
            say("\"closed\": %s", "true");
        } else {
            plan_load(step);
            run_load(connections, count);
        }
    }
    return 0;
}
