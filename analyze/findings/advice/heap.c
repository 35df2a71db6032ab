#include "analyze/findings/advice/heap.h"

static int64_t round_down(int64_t bytes)
{
    return MAX_OF(bytes, 0) / SIZE_STEP * SIZE_STEP;
}

static int64_t round_up(int64_t bytes)
{
    return round_down(bytes + SIZE_STEP - 1);
}

/* What is beside the heap may grow by a quarter, and the collector's tables take a sixteenth. */
static int64_t memory_for(int64_t heap, int64_t beside)
{
    return heap + heap / 16 + beside + beside / 4;
}

/* Where the use was not recorded, only the JVM's own default is trusted: a quarter. */
static int64_t room_in(int64_t memory, int64_t beside)
{
    return beside < 0 ? memory / 4 : round_down((memory - memory_for(0, beside)) / 17 * 16);
}

struct room {
    int64_t heap, memory, beside; /* the last is -1 if it was not recorded */
};

/* All zeroes if the size of the memory is unknown. */
static struct room find_room(struct values *values)
{
    static const char *const bounds[][2] = {
        {"host.memory_bytes", "host.beside_heap_bytes"},
        {"cgroup.memory_limit_bytes", "cgroup.beside_heap_bytes"}};
    struct room room = {0};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        int64_t memory = values_number(values, bounds[i][0]),
                beside = values_number(values, bounds[i][1]);
        if (memory > 0 && (!room.memory || room_in(memory, beside) < room.heap))
            room = (struct room){room_in(memory, beside), memory, beside};
    }
    if (room.memory)
        values_set_number(values, "memory", room.memory / MIB * MIB);
    if (room.memory && room.beside >= 0)
        values_set(values, "beside_heap", "%s", format_size(room.beside).text);
    return room;
}

/* A heap is lowered only when memory ran short, and never below twice its live data. */
static int64_t choose_size(const struct values *values, struct room room, int64_t max)
{
    int64_t live = values_number(values, "jvm.heap_live_bytes"),
            most = MIN_OF(room.heap, round_down(room.memory / 4 * 3));
    bool ran_short = values_meet(values, "evicted") || values_meet(values, "host_reclaims>0");
    if (ran_short && room.beside >= 0 && live > 0 && 2 * live <= most && most + SIZE_STEP < max)
        return most;
    int64_t kept = values_number(values, "kept_in_short_heap");
    if (most > max && kept >= 0)
        return MIN_OF(most, round_up(MAX_OF(2 * max, 3 * kept)));
    return max;
}

/* -Xms sets both the initial and the least size. The other ways to set the first leave the second.
 */
static int64_t least_size(const struct values *values)
{
    int64_t least = values_number(values, "MinHeapSize");
    return least < 0 && values_meet(values, "process.command~ -Xms")
               ? values_number(values, "InitialHeapSize")
               : least;
}

static void plan_resize(struct values *values, int64_t heap)
{
    struct short_text size = format_setting_size(heap);
    struct buffer flags = {0};
    buffer_printf(&flags, "-Xmx%s", size.text);
    /* The JVM does not start with one of these above -Xmx. */
    if (values_number(values, "SoftMaxHeapSize") > heap)
        buffer_printf(&flags, " -XX:SoftMaxHeapSize=%s", size.text);
    values_set(values, "max_flags", "%s", buffer_text(&flags));
    /* A heap that was fixed stays so: Serial and Parallel grow theirs only in a full collection. */
    if (values_number(values, "InitialHeapSize") > heap ||
        (least_size(values) >= values_number(values, "MaxHeapSize")))
        buffer_printf(&flags, " -Xms%s", size.text);
    values_set(values, "resize_flags", "%s", buffer_text(&flags));
    buffer_free(&flags);
}

static void describe_state(struct values *values, bool is_untouched, int64_t least, int64_t max)
{
    struct buffer state = {0};
    buffer_append_text(&state, is_untouched ? ", AlwaysPreTouch is off" : "");
    if (least < 0)
        buffer_printf(&state, ", the command line has no -Xms");
    else if (least < max)
        buffer_printf(&state, ", the heap's size varies from %s to %s",
                      format_setting_size(least).text, format_setting_size(max).text);
    if (state.size)
        values_set(values, "heap_state", "%s", buffer_text(&state) + 2);
    buffer_free(&state);
}

static void plan_touching(struct values *values, struct room room, int64_t max, int64_t heap)
{
    int64_t initial = values_number(values, "InitialHeapSize"), least = least_size(values),
            touched = MIN_OF(heap, room.heap);
    bool is_untouched = values_meet(values, "AlwaysPreTouch=false");
    if (initial <= 0 || (!is_untouched && !values_meet(values, "AlwaysPreTouch=true")))
        return;
    if (!is_untouched && least >= max) {
        values_set(values, "heap_prepared", "yes");
        return;
    }
    describe_state(values, is_untouched, least, max);
    /* AlwaysPreTouch touches the initial size at least, so that must fit. */
    bool part_helps = room.beside >= 0 && touched >= initial && (is_untouched || touched > least);
    if (touched < heap && !part_helps) {
        if (room.memory && room.beside >= 0)
            values_set_number(values, "heap_needs", round_up(memory_for(heap, room.beside)));
        return;
    }
    struct buffer flags = {0};
    buffer_append_text(&flags, is_untouched ? " -XX:+AlwaysPreTouch" : "");
    if (least != touched)
        buffer_printf(&flags, " -Xms%s", format_setting_size(touched).text);
    if (heap != max)
        buffer_printf(&flags, " %s", values_text(values, "max_flags"));
    if (flags.size)
        values_set(values, "heap_flags", "%s", buffer_text(&flags) + 1);
    values_set_number(values, "heap_touched", touched);
    buffer_free(&flags);
}

/* The young generation, G1's regions and metaspace. */
static void plan_parts(struct values *values, struct room room, int64_t max, int64_t heap)
{
    int64_t young = values_number(values, "MaxNewSize"),
            region = values_number(values, "G1HeapRegionSize"),
            threshold = MAX_OF(values_number(values, "MetaspaceSize"),
                               values_number(values, "metaspace_bytes"));
    /* This flag is advised alone, so it must suit the heap whether or not it is resized. */
    int64_t least = MIN_OF(max, heap);
    if (young > 0 && round_down(least / 3) > 2 * young && values_text(values, "heap_fits"))
        values_set_number(values, "larger_young", round_down(least / 3));
    if (region > 0)
        values_set_number(values, "humongous_size", region / 2);
    int64_t metaspace = MIN_OF(round_up(MAX_OF(8 * threshold, 512 * MIB)),
                               round_down((room.heap - heap) / 2)),
            limit = values_number(values, "MaxMetaspaceSize");
    if (threshold <= 0 || metaspace < 2 * threshold)
        return;
    values_set_number(values, "larger_metaspace", metaspace);
    if (limit > 0 && limit < 2 * metaspace)
        values_set_number(values, "higher_metaspace_limit", 2 * metaspace);
}

/* Without swap, the kernel cannot bring a heap back under memory.high, so all of it must fit. */
static void plan_soft_limit(struct values *values, struct room room, int64_t max)
{
    int64_t high = values_number(values, "cgroup.memory_high_bytes"),
            hard = values_number(values, "cgroup.memory_max_bytes");
    if (high <= 0)
        return;
    high = round_up(MAX_OF(high + high / 2, memory_for(max, MAX_OF(room.beside, 0))));
    values_set_number(values, "higher_high", high);
    if (hard > 0 && hard < high)
        values_set_number(values, "higher_max", high);
}

void heap_plan(struct values *values)
{
    int64_t max = values_number(values, "MaxHeapSize"),
            live = values_number(values, "jvm.heap_live_bytes");
    struct room room = find_room(values);
    plan_soft_limit(values, room, MAX_OF(max, 0));
    if (max <= 0)
        return;
    int64_t heap = choose_size(values, room, max);
    values_set_number(values, "heap", heap);
    values_set(values, "heap_plan", heap < max ? "shrink" : heap > max ? "grow" : "keep");
    values_set_flag(values, "heap_fits", heap <= room.heap);
    if (live > 0)
        values_set(values, "heap_live", "%s", format_size(live).text);
    /* Wide references add up to half, and as much again must be free to allocate in meanwhile. */
    values_set_flag(values, "heap_has_slack", live > 0 && 3 * live <= heap);
    plan_resize(values, heap);
    plan_parts(values, room, max, heap);
    plan_touching(values, room, max, heap);
}
