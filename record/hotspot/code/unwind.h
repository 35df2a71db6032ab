/*
 * Java frames from a copied stack, without frame pointers.
 *
 * A frame that has made a call is known exactly: its return address must be one that the compiler
 * described, which checks the walk at every step. Only the innermost frame may be half built, or a
 * stub. For it the likely callers are tried, and one counts only if the walk from it reaches the
 * thread's root. All walks and searches are bounded.
 */
#pragma once

#include "record/hotspot/code/sites.h"
#include "record/native/walk.h"

enum native_end {
    NATIVE_ROOT,
    NATIVE_REACHED_JAVA,
    NATIVE_LOST,
};

/* Pushes native frames from `at`, and moves it, until it stands in the code cache. */
struct native_walker {
    enum native_end (*walk)(void *context, struct walk *walk, struct position *at);
    void *context;
};

struct java_unwinder {
    const struct code_cache *cache;
    struct methods *methods;
    struct sites *sites;
    struct native_walker native;
};

/* Pushes all user frames of the walk's stack, native and Java. */
enum stack_state java_unwind(const struct java_unwinder *unwinder, struct walk *walk,
                             struct moment when);

/* Pushes the frames of an unmounted virtual thread, which are all in the stack's chunks. */
enum stack_state java_unwind_frozen(const struct java_unwinder *unwinder, struct walk *walk,
                                    struct moment when);
