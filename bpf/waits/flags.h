/* The `flags` of the events of source `waits`. The top three are in bpf/shared/rings.h. */
#pragma once

enum {
    WAIT_FOR_IO = 1,
    WAIT_IN_FAULT = 2,
    WAIT_TO_ENTER = 4, /* a Java monitor */
    WAIT_FOR_NOTIFY = 8,
    WAIT_IN_NATIVE = 16, /* a native method, and not the JVM's own code */
    WAIT_ON_STDIN = 32,
    WAIT_AT_EXIT = 64,  /* it ended only as its process exited */
    WAIT_IS_OPEN = 128, /* it has not ended */
    WAIT_STOPPED = 256, /* by a signal, a debugger or the freezer */
    WAIT_ASLEEP = 512,  /* this and the next are the state of its java.lang.Thread */
    WAIT_PARKED = 1024,
    WAIT_ON_SOCKET = 2048,
    WAIT_FOR_CLIENT = 4096, /* to send something, on a connection that the process accepted */
};

/*
 * The first waiter for a monitor wakes itself to look again, at last after 512 ms and then each
 * second.
 */
enum {
    LONG_RECHECK_NS = 500 * 1000 * 1000
};
