/* Answers each HTTP request on a free loopback port after 5 ms, in two writes. Has no steps. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "workload.h"

enum {
    DELAY_US = 5000
};

static bool read_request(int fd)
{
    char text[4096] = "";
    for (ssize_t size = 0, count; !strstr(text, "\r\n\r\n"); size += count)
        if ((count = read(fd, text + size, sizeof text - 1 - size)) <= 0)
            return false;
    return true;
}

static void *serve(void *argument)
{
    int fd = (int)(intptr_t)argument, on = 1;

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    while (read_request(fd)) {
        dprintf(fd, "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n");
        usleep(DELAY_US);
        dprintf(fd, "ok\n");
    }
    close(fd);
    return NULL;
}

static void *accept_all(void *listener)
{
    for (;;) {
        pthread_t thread;
        intptr_t fd = accept(*(int *)listener, NULL, NULL);
        if (fd < 0 || pthread_create(&thread, NULL, serve, (void *)fd))
            err(1, "accept");
        pthread_detach(thread);
    }
}

int main(void)
{
    static int listener;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    pthread_t thread;

    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0 ||
        pthread_create(&thread, NULL, accept_all, &listener))
        err(1, "listen");
    say("\"port\": %d", ntohs(address.sin_port));
    while (next_step())
        continue;
    return 0;
}
