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
