/* One piece of work at a time on another thread, such as a load or a write. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* All zeroes is idle. */
struct background {
    pthread_t thread;
    bool is_running;
};

/* It must be idle. Where no thread can be had, the work is done at once. */
void background_start(struct background *background, void *(*work)(void *context), void *context);

/* Leaves it idle. */
void background_wait(struct background *background);

/* The same for work that can fail, whose message is brought back. All zeroes is idle. */
struct errand {
    struct background background;
    int (*work)(void *context);
    void *context;
    int status;
    char *message;
};

/* Unless `is_apart`, the work is done at once. */
void errand_start(struct errand *errand, bool is_apart, int (*work)(void *context), void *context);

/* Returns `error`, or else what the work did. Leaves it idle. */
int errand_end(struct errand *errand, int error);
