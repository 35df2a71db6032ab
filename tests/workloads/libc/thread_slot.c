/*
 * Usage: thread_slot KEYS LIBRARY. Finds its own threads' values as the recorder finds a JVM's,
 * under whichever C library it is built with. It uses up KEYS keys first, and loads LIBRARY half
 * way.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bpf/shared/jvm_config.h"

typedef int *memory_of; /* a pipe, since write() fails where a load would crash */

static __u64 read_u64(memory_of ends, __u64 address)
{
    __u64 word = 0;
    bool is_read = write(ends[1], (void *)address, sizeof word) == sizeof word &&
                   read(ends[0], &word, sizeof word) == sizeof word;
    return is_read ? word : 0;
}

#include "bpf/shared/thread_slot.h"

enum {
    THREADS = 6
};

static pthread_key_t key;
static sem_t started;
static struct known_thread known[THREADS];
static __u64 bases[THREADS];

static void *run(void *argument)
{
    size_t index = (size_t)argument;
    void *value = malloc(1);
    pthread_setspecific(key, value);
    known[index] = (struct known_thread){(uintptr_t)pthread_self(), (uintptr_t)value};
    bases[index] = (uintptr_t)__builtin_thread_pointer();
    sem_post(&started);
    pause();
    return NULL;
}

int main(int argc, char **argv)
{
    int ends[2];
    if (argc != 3 || pipe(ends) || sem_init(&started, 0, 0))
        return 2;
    for (long count = strtol(argv[1], NULL, 10); count >= 0; count--)
        pthread_key_create(&key, NULL);
    for (size_t i = 0; i < THREADS; i++) {
        pthread_t thread;
        if ((i == THREADS / 2 && !dlopen(argv[2], RTLD_NOW)) ||
            pthread_create(&thread, NULL, run, (void *)i))
            return 2;
        sem_wait(&started);
    }

    struct thread_slot slot;
    int right = 0;
    bool is_found = thread_slot_find(ends, known, &slot);
    for (size_t i = 0; is_found && i < THREADS; i++) {
        __u32 gap = thread_slot_gap(&slot, bases[i]);
        if (thread_slot_read(ends, &slot, bases[i] - gap) == known[i].value) {
            slot.proven_gap = gap;
            right++;
        }
    }
    printf("%d of %d, %s\n", right, THREADS, slot.table ? "in a table" : "in the struct");
    return 0;
}
