#include "record/hotspot/code/unwind.h"

#include <string.h>

#include "record/hotspot/code/processor.h"

enum {
    MAX_ATTEMPTS = 48,   /* guessed callers for one stack */
    MAX_STUB_DEPTH = 3,  /* guessed frames on top of each other */
    SEARCH_BYTES = 1536, /* of saved registers above a frame */
    MAX_OPERAND_BYTES = 1024,
    MAX_ENTRY_FRAMES = 4,
    MAX_TRAMPOLINE_SIZE = 32,
};

struct unwinding {
    const struct java_unwinder *with;
    struct walk *walk;
    struct moment when;
    int attempts;
    bool reached_heap; /* so the frames on the carrier are right, whatever became of the rest */
};

static enum stack_state walk_unsure(struct unwinding *u, struct position at, int depth);

static bool is_interpreter(const struct unwinding *u, uint64_t pc)
{
    return u->with->cache->interpreter <= pc && pc < u->with->cache->interpreter_end;
}

static const struct layout *layout_of(const struct unwinding *u)
{
    return u->with->cache->vm.at;
}

static bool push_site(struct unwinding *u, const struct site *site)
{
    for (size_t i = 0; i < site->frame_count; i++)
        if (!walk_push(u->walk, site->frames[i]))
            return false;
    return true;
}

/* `bytecode` is the address of the one being run, or anything else if that is not known. */
static bool push_interpreted(struct unwinding *u, uint64_t address, uint64_t bytecode,
                             unsigned notes)
{
    struct method *method = methods_find(u->with->methods, address, u->when);
    if (!method)
        return false;
    uint64_t bci = bytecode - method->bytecodes;
    return walk_push(u->walk, methods_frame(u->with->methods, method,
                                            bci < method->bytecode_size ? (int)bci : NO_BCI,
                                            FRAME_INTERPRETED, notes));
}

static bool read_interpreted(struct unwinding *u, struct position at,
                             struct interpreted_frame *frame)
{
    return at.fp >= at.sp && frame_read_interpreted(u->walk, layout_of(u), at.fp, frame);
}

static bool is_deoptimised(const struct blob *blob, uint64_t pc)
{
    for (size_t i = 0; blob->kind == BLOB_METHOD && i < COUNT_OF(blob->deopt_handlers); i++)
        if (pc == blob->deopt_handlers[i] ||
            pc == blob->deopt_handlers[i] + processor->graal_handler_size)
            return true;
    return false;
}

/* The site that a frame's call returns to. Deoptimisation moves that address into the frame. */
static const struct site *find_call_site(struct unwinding *u, struct position at)
{
    const struct site *site = sites_find(u->with->sites, at.pc, false, u->when);
    if (!site || site->is_described || !is_deoptimised(site->blob, at.pc))
        return site;
    walk_mark(u->walk, at.sp + (uint64_t)site->blob->original_pc_at);
    const struct site *original =
        walk_word(u->walk, at.sp + (uint64_t)site->blob->original_pc_at, &at.pc)
            ? sites_find(u->with->sites, at.pc, false, u->when)
            : NULL;
    return original && original->blob == site->blob ? original : NULL;
}

static bool is_complete_frame(const struct site *site)
{
    return site && site->blob->frame_size && (site->is_described || site->blob->kind == BLOB_STUB);
}

enum step {
    STEP_FAILED,
    STEP_TAKEN,
    STEP_ROOT,
};

/* The JVM called Java code here: to start the thread, or on behalf of Java frames further down. */
static enum step step_over_entry(struct unwinding *u, struct position *at)
{
    uint64_t wrapper, anchor[3];
    if (!frame_call_wrapper(u->walk, at->fp, &wrapper) || wrapper <= at->fp ||
        !walk_read(u->walk, wrapper + layout_of(u)->call_wrapper_anchor, anchor, sizeof anchor))
        return STEP_FAILED;
    if (!anchor[0])
        return STEP_ROOT;
    struct position native;
    if (frame_caller_by_link(u->walk, at->fp, &native))
        u->with->native.walk(u->with->native.context, u->walk, &native);
    return frame_anchored(u->walk, anchor[0], anchor[1], anchor[2], at) ? STEP_TAKEN : STEP_FAILED;
}

static enum step step_over_upcall(struct unwinding *u, struct position *at)
{
    size_t count = u->walk->count;
    if (!frame_caller_by_link(u->walk, at->fp, at))
        return STEP_FAILED;
    enum native_end end = u->with->native.walk(u->with->native.context, u->walk, at);
    if (end == NATIVE_ROOT)
        u->walk->count = count;
    return end == NATIVE_ROOT ? STEP_ROOT : end == NATIVE_REACHED_JAVA ? STEP_TAKEN : STEP_FAILED;
}

/* Walks one chunk of frozen frames. Each frame's return address lies just below its `sp`. */
static bool walk_chunk(struct unwinding *u, uint64_t sp, uint64_t bottom)
{
    struct position at = {.sp = sp}, below;
    while (sp + 16 < bottom) {
        if (!frame_caller_below(u->walk, sp, &below))
            return false;
        at.pc = below.pc;
        uint64_t next_sp, end = 0;
        if (is_interpreter(u, at.pc)) {
            struct interpreted_frame frame;
            if (!frame_read_frozen(u->walk, layout_of(u), sp, &frame, &next_sp, &end) ||
                !push_interpreted(u, frame.method, frame.bytecode, 0))
                return false;
            at.sp = frame.caller.sp;
        } else {
            const struct site *site = find_call_site(u, at);
            if (!is_complete_frame(site) || !push_site(u, site))
                return false;
            next_sp = at.sp += site->blob->frame_size;
        }
        if (end >= bottom)
            return true;
        if (next_sp <= sp)
            return false;
        sp = next_sp;
    }
    return true;
}

static bool is_named(const struct walk *walk, size_t index, const char *name)
{
    return strcmp(encoder_frame_view(walk->encoder, walk->frames[index]).name, name) == 0;
}

/* A virtual thread's stack ends where it was entered, and like getStackTrace() leaves that out. */
static bool end_vthread(struct walk *walk)
{
    size_t count = walk->count;
    if (!count || !is_named(walk, count - 1, "jdk.internal.vm.Continuation.enter"))
        return false;
    for (size_t kept = count; kept && count - kept <= MAX_ENTRY_FRAMES; kept--) {
        if (is_named(walk, kept - 1, "java.lang.VirtualThread.run")) {
            walk->count = kept;
            break;
        }
    }
    return true;
}

/* A mounted thread has thawed the frame that yields, unless it has just frozen all of them anew. */
static void drop_frames_just_frozen(struct walk *walk, size_t on_carrier)
{
    static const char yields[] = "jdk.internal.vm.Continuation.yield0";
    if (!on_carrier || on_carrier >= walk->count || !is_named(walk, on_carrier, yields))
        return;
    size_t kept = 0;
    while (kept < on_carrier && !is_named(walk, kept, yields))
        kept++;
    memmove(&walk->frames[kept], &walk->frames[on_carrier],
            (walk->count - on_carrier) * sizeof *walk->frames);
    walk->count -= on_carrier - kept;
}

/* The rest of a virtual thread's stack has not been thawed since it was last mounted. */
static enum step step_into_heap(struct unwinding *u)
{
    const struct frozen_chunks *chunks = &u->walk->stack->chunks;
    size_t count = u->walk->count, i = 0;
    bool walked = true;
    for (; walked && i < MAX_CHUNKS && chunks->each[i].sp; i++)
        walked = walk_chunk(u, chunk_sp(chunks->each[i]), chunk_bottom(chunks->each[i]));
    if (walked && u->walk->count > count && end_vthread(u->walk)) {
        drop_frames_just_frozen(u->walk, count);
        return STEP_ROOT;
    }
    u->walk->ran_out |= (walked && i == MAX_CHUNKS) || u->walk->stack->flags & STACK_IS_CUT;
    u->reached_heap = true;
    return STEP_FAILED;
}

static enum step step_over_call(struct unwinding *u, struct position *at)
{
    if (at->pc == u->with->cache->call_stub_return)
        return step_over_entry(u, at);
    if (is_interpreter(u, at->pc)) {
        struct interpreted_frame frame;
        if (!read_interpreted(u, *at, &frame) ||
            !push_interpreted(u, frame.method, frame.bytecode,
                              frame_holds_monitor(u->walk, &frame) ? NOTE_HOLDS_MONITOR : 0))
            return STEP_FAILED;
        walk_mark(u->walk, frame.bytecode_slot);
        if (!is_interpreter(u, frame.caller.pc)) /* which has no such slot to tell its call */
            walk_mark(u->walk, frame.return_slot);
        *at = frame.caller;
        return STEP_TAKEN;
    }
    const struct site *site = find_call_site(u, *at);
    if (!site)
        return STEP_FAILED;
    walk_mark(u->walk, at->sp + site->blob->frame_size - sizeof at->pc);
    if (site->blob->kind == BLOB_UPCALL)
        return step_over_upcall(u, at);
    if (site->blob->kind == BLOB_THAW)
        return step_into_heap(u);
    if (site->enters_vthread && end_vthread(u->walk))
        return STEP_ROOT;
    return is_complete_frame(site) && push_site(u, site) &&
                   frame_caller_below(u->walk, at->sp + site->blob->frame_size, at)
               ? STEP_TAKEN
               : STEP_FAILED;
}

/* Walks frames that have all made a call. */
static enum stack_state walk_calls(struct unwinding *u, struct position at)
{
    for (;;) {
        uint64_t sp = at.sp;
        enum step step = step_over_call(u, &at);
        if (step == STEP_ROOT)
            return STACK_WHOLE;
        if (step == STEP_FAILED || at.sp <= sp)
            return walk_failure(u->walk);
    }
}

/*
 * Compiled code leaves the frame pointer alone, so it often points to an interpreted frame far
 * down. Any stale return address into the interpreter would lead there, skipping all between.
 */
static bool is_next_interpreted_frame(struct unwinding *u, struct position at)
{
    struct interpreted_frame frame;
    if (!read_interpreted(u, at, &frame))
        return false;
    return frame.call_sp ? frame.call_sp - at.sp + 16 <= processor->max_call_padding
                         : at.fp - at.sp <= MAX_OPERAND_BYTES;
}

/* Whether `at` can be the caller of code in `callee`, which is NULL for the interpreter. */
static bool could_have_called(struct unwinding *u, struct position at, const struct blob *callee)
{
    if (at.pc == u->with->cache->call_stub_return)
        return at.fp - at.sp <= MAX_OPERAND_BYTES;
    if (is_interpreter(u, at.pc))
        return is_next_interpreted_frame(u, at);
    const struct site *site = find_call_site(u, at);
    uint64_t target = 0;
    if (site && site->blob->kind == BLOB_THAW && (!callee || callee->kind <= BLOB_NATIVE_METHOD))
        return true;
    if (!site || (!processor->follows_call(site, at.pc, &target) && !site->is_described))
        return false;
    if (callee && callee->kind <= BLOB_NATIVE_METHOD && !site->is_described &&
        site->blob->kind != BLOB_UPCALL)
        return false;
    /* A native method reaches Java code only through the JVM. */
    if (callee && callee->kind <= BLOB_NATIVE_METHOD && site->blob->kind == BLOB_NATIVE_METHOD &&
        !site->enters_vthread)
        return false;
    /* A direct call of another method is left over from earlier. */
    if (!callee || !target || target - callee->code <= callee->code_end - callee->code ||
        !code_cache_holds(u->with->cache, target))
        return true;
    const struct blob *called = sites_blob(u->with->sites, target, u->when);
    bool is_trampoline = called == site->blob && target > at.pc;
    return !called || called->kind > BLOB_NATIVE_METHOD || called->method == callee->method ||
           callee->kind == BLOB_DISPATCH || is_trampoline;
}

/* Walks on from a guess. If that fails, takes its frames back and returns STACK_BROKEN. */
static enum stack_state try_caller(struct unwinding *u, struct position at,
                                   const struct blob *callee, bool is_sure, int depth)
{
    if (u->reached_heap || u->attempts++ >= MAX_ATTEMPTS ||
        (!is_sure && !could_have_called(u, at, callee)))
        return STACK_BROKEN;
    size_t count = u->walk->count;
    u->walk->ran_out = false;
    enum stack_state state = !callee || callee->kind <= BLOB_NATIVE_METHOD
                                 ? walk_calls(u, at)
                                 : walk_unsure(u, at, depth + 1);
    if (state == STACK_BROKEN && !u->reached_heap)
        u->walk->count = count;
    return state;
}

static enum stack_state try_guesses(struct unwinding *u, const struct guesses *guesses,
                                    const struct blob *callee, int depth)
{
    enum stack_state state = STACK_BROKEN;
    for (size_t i = 0; i < guesses->count && state == STACK_BROKEN; i++) {
        /* A method's own frame size is no guess, and its caller's call may have been patched since.
         */
        bool is_sure = i == 0 && callee && callee->kind <= BLOB_NATIVE_METHOD &&
                       !is_interpreter(u, guesses->callers[0].pc);
        if (code_cache_holds(u->with->cache, guesses->callers[i].pc))
            state = try_caller(u, guesses->callers[i], callee, is_sure, depth);
    }
    return state;
}

/* For code that has pushed registers beyond its frame, as the collectors' barriers do. */
static enum stack_state search_callers(struct unwinding *u, uint64_t from, struct position at,
                                       const struct blob *callee, int depth)
{
    enum stack_state state = STACK_BROKEN;
    struct position caller;
    for (uint64_t end = from + 8; state == STACK_BROKEN && end <= from + SEARCH_BYTES &&
                                  frame_caller_below(u->walk, end, &caller);
         end += 8) {
        if (!code_cache_holds(u->with->cache, caller.pc))
            continue;
        if (callee->kind > BLOB_NATIVE_METHOD)
            caller.fp = at.fp;
        state = try_caller(u, caller, callee, false, depth);
    }
    return state;
}

static enum stack_state walk_from_interpreter(struct unwinding *u, struct position at)
{
    const struct code_cache *cache = u->with->cache;
    const __u64 *spare = u->walk->stack->spare.each;
    struct interpreted_frame frame;
    bool is_leaf =
        at.interrupted && at.pc == u->walk->stack->pc; /* else its registers are not at hand */
    bool is_entering =
        is_leaf && cache->method_entries <= at.pc && at.pc < cache->method_entries_end;
    size_t count = u->walk->count;

    struct guesses guesses = is_entering ? processor->guess_entry_callers(u->walk, layout_of(u), at)
                                         : (struct guesses){0};
    if (guesses.count) {
        push_interpreted(u, spare[processor->method_register], 0, 0);
        enum stack_state state = try_guesses(u, &guesses, NULL, 0);
        if (state != STACK_BROKEN || u->reached_heap)
            return state;
        u->walk->count = count;
    }
    bool has_frame = read_interpreted(u, at, &frame);
    if (has_frame && (!frame.call_sp || frame.call_sp <= at.sp + 16)) {
        /* The method is the last of the frame's words to be needed, and may not be pushed yet. */
        uint64_t method =
            is_entering && at.fp - at.sp < 24 ? spare[processor->method_register] : frame.method;
        uint64_t bytecode = frame.call_sp ? frame.bytecode
                            : is_leaf     ? spare[processor->bytecode_register]
                                          : 0;
        if (push_interpreted(u, method, bytecode, 0))
            return walk_calls(u, frame.caller);
    }
    const struct site *site = is_leaf ? sites_find(u->with->sites, at.pc, true, u->when) : NULL;
    guesses = site ? processor->guess_exit_callers(u->walk, site, at) : (struct guesses){0};
    enum stack_state state = try_guesses(u, &guesses, NULL, 0);
    /* A callee has returned, and its arguments are still on the stack. */
    if (state == STACK_BROKEN && !u->reached_heap && has_frame && is_next_interpreted_frame(u, at))
        return walk_calls(u, at);
    return state;
}

static bool points_to_interpreted_frame(struct unwinding *u, struct position at)
{
    struct interpreted_frame frame;
    return read_interpreted(u, at, &frame) && code_cache_holds(u->with->cache, frame.caller.pc) &&
           frame.caller.sp - at.fp < 1 << 19 &&
           methods_find(u->with->methods, frame.method, u->when);
}

/* A stub that native code called, as when the JVM is about to call Java code. */
static enum stack_state walk_from_native_caller(struct unwinding *u, struct position at, int depth)
{
    struct position caller;
    size_t count = u->walk->count;
    if (!frame_caller_by_link(u->walk, at.fp, &caller) ||
        code_cache_holds(u->with->cache, caller.pc))
        return STACK_BROKEN;
    enum native_end end = u->with->native.walk(u->with->native.context, u->walk, &caller);
    enum stack_state state = end == NATIVE_ROOT   ? STACK_WHOLE
                             : end == NATIVE_LOST ? STACK_BROKEN
                                                  : walk_unsure(u, caller, depth + 1);
    if (state == STACK_BROKEN)
        u->walk->count = count;
    return state;
}

/*
 * While frames are being thawed, the stack above holds half of them, and stale ones. Only the
 * carrier's frames are sure, and the frame pointer still leads to those.
 */
static enum stack_state walk_from_thaw(struct unwinding *u, struct position at)
{
    struct position carrier;
    size_t count = u->walk->count;
    if (frame_caller_by_link(u->walk, at.fp, &carrier) && walk_calls(u, carrier) == STACK_WHOLE &&
        u->walk->count > count && is_named(u->walk, count, "jdk.internal.vm.Continuation.run"))
        return STACK_WHOLE;
    u->walk->count = count;
    return STACK_BROKEN;
}

/* A method reaches the interpreter, or far code, by calling a few instructions after its own. */
static bool is_in_trampoline(struct unwinding *u, const struct site *site, struct position at,
                             struct position *caller)
{
    if (!at.interrupted || site->blob->kind != BLOB_METHOD ||
        !processor->frameless_caller(u->walk, at, caller) || caller->pc < site->blob->code ||
        caller->pc > at.pc)
        return false;
    const struct site *call = find_call_site(u, *caller);
    uint64_t target = 0;
    return call && processor->follows_call(call, caller->pc, &target) && target >= caller->pc &&
           at.pc - target < MAX_TRAMPOLINE_SIZE;
}

/* Walks from a frame that was interrupted, or that called something other than a Java method. */
static enum stack_state walk_unsure(struct unwinding *u, struct position at, int depth)
{
    if (!at.interrupted && at.pc == u->with->cache->call_stub_return)
        return walk_calls(u, at);
    if (is_interpreter(u, at.pc))
        return walk_from_interpreter(u, at);
    const struct site *site =
        at.interrupted ? sites_find(u->with->sites, at.pc, true, u->when) : find_call_site(u, at);
    if (site && site->is_described && !at.interrupted && site->blob->kind == BLOB_METHOD)
        return walk_calls(u, at);
    if (!site || depth > MAX_STUB_DEPTH)
        return STACK_BROKEN;
    struct position caller;
    if (is_in_trampoline(u, site, at, &caller))
        return walk_calls(u, caller);
    if (!push_site(u, site))
        return STACK_BROKEN;

    if (site->blob->kind == BLOB_THAW)
        return walk_from_thaw(u, at);
    bool is_linked = site->blob->kind > BLOB_NATIVE_METHOD && !points_to_interpreted_frame(u, at);
    struct guesses guesses = site->blob->kind <= BLOB_NATIVE_METHOD
                                 ? processor->guess_method_callers(u->walk, site, at)
                                 : processor->guess_stub_callers(u->walk, site, at, is_linked);
    enum stack_state state = try_guesses(u, &guesses, site->blob, depth);
    if (state == STACK_BROKEN && !u->reached_heap && is_linked && site->blob->kind >= BLOB_UPCALL)
        state = walk_from_native_caller(u, at, depth);
    return state == STACK_BROKEN ? search_callers(u, guesses.search_from, at, site->blob, depth)
                                 : state;
}

/* The JVM's own code uses some stubs too, such as the one that fills memory. */
static void push_stub_called_natively(struct unwinding *u, struct position at)
{
    const struct site *site = sites_find(u->with->sites, at.pc, true, u->when);
    struct position caller;
    if (site && site->blob->kind == BLOB_STUB && !site->blob->frame_size && push_site(u, site) &&
        frame_caller_by_link(u->walk, at.fp, &caller))
        u->with->native.walk(u->with->native.context, u->walk, &caller);
}

enum stack_state java_unwind(const struct java_unwinder *unwinder, struct walk *walk,
                             struct moment when)
{
    const struct ring_stack *stack = walk->stack;
    struct unwinding u = {.with = unwinder, .walk = walk, .when = when};
    struct position at = {stack->pc, stack->sp, stack->fp, true}, anchored;
    methods_trim(unwinder->methods);
    sites_trim(unwinder->sites);

    enum native_end end = unwinder->native.walk(unwinder->native.context, walk, &at);
    size_t native_count = walk->count;
    enum stack_state state =
        end == NATIVE_ROOT && !stack->anchor_sp ? STACK_WHOLE : walk_failure(walk);
    /* A thread that has left Java code says where, so its Java frames need no native unwinding. */
    if (stack->anchor_sp &&
        frame_anchored(walk, stack->anchor_sp, stack->anchor_pc, stack->anchor_fp, &anchored)) {
        if (end == NATIVE_REACHED_JAVA && at.interrupted)
            push_stub_called_natively(&u, at);
        walk->ran_out = false;
        state = walk_calls(&u, anchored);
    }
    if (state != STACK_BROKEN || u.reached_heap || end != NATIVE_REACHED_JAVA)
        return state;
    walk->count = native_count;
    walk->has_gaps = true;
    return walk_unsure(&u, at, 0);
}

enum stack_state java_unwind_frozen(const struct java_unwinder *unwinder, struct walk *walk,
                                    struct moment when)
{
    struct unwinding u = {.with = unwinder, .walk = walk, .when = when};
    methods_trim(unwinder->methods);
    sites_trim(unwinder->sites);
    return step_into_heap(&u) == STEP_ROOT ? STACK_WHOLE : walk_failure(walk);
}
