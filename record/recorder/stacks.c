#include "record/recorder/stacks.h"

#include <string.h>

#include "common/idmap.h"
#include "common/units.h"

enum {
    MAX_NATIVE_FRAMES = 2048
};

struct stacks {
    struct images *images;
    struct output *output;
    struct kernel_symbols *kernel;
    struct process *process; /* of the stack at hand */
    bool is_doubtful;        /* it went through Java frames that may not keep a frame pointer */
    struct buffer name;
    struct walk walk;
};

/* What an address of native code is called, and how to get from there to its caller. */
struct native_site {
    uint32_t frame;
    struct unwind_rule rule;
};

struct stacks *stacks_new(struct kernel_symbols *kernel, struct images *images,
                          struct output *output)
{
    struct stacks *stacks = xcalloc(1, sizeof *stacks);
    stacks->images = images;
    stacks->output = output;
    stacks->kernel = kernel;
    stacks->walk.encoder = output_encoder(output);
    return stacks;
}

void stacks_free(struct stacks *stacks)
{
    if (!stacks)
        return;

    buffer_free(&stacks->name);
    free(stacks);
}

static const char *file_name_of(const struct range *mapping)
{
    const char *slash = strrchr(mapping->content->name, '/');
    return slash ? slash + 1 : mapping->content->name;
}

static uint32_t frame_in_file(struct stacks *stacks, const struct range *mapping,
                              struct image *image, uint64_t address)
{
    const char *file = file_name_of(mapping);
    stacks->name.size = 0;
    if (!image || !image_function_name(image, address, &stacks->name))
        buffer_printf(&stacks->name, file[0] == '[' ? "%s" : "[%s]", file);
    return encoder_frame(stacks->walk.encoder, buffer_text(&stacks->name), FRAME_NATIVE, file, 0);
}

static struct native_site site_in_image(struct stacks *stacks, const struct range *mapping,
                                        struct image *image, uint64_t pc)
{
    uint64_t address = pc - image_bias(image, mapping);
    struct native_site *site = idmap_get_pointer(image_notes(image), address);
    if (!site) {
        site = xcalloc(1, sizeof *site);
        *site = (struct native_site){frame_in_file(stacks, mapping, image, address),
                                     image_unwind_rule(image, address)};
        idmap_set_pointer(image_notes(image), address, site);
    }
    return *site;
}

/* jcmd writes a method as "void com.example.Shop.checkout(int)". Other names stay as they are. */
static uint32_t frame_of_mapped_method(struct stacks *stacks, const char *name)
{
    const char *arguments = strchr(name, '('), *blank = strchr(name, ' ');
    const char *start = blank && blank < arguments ? blank + 1 : name;
    bool is_method = arguments && memchr(start, '.', (size_t)(arguments - start));
    stacks->name.size = 0;
    buffer_append(&stacks->name, is_method ? start : name,
                  is_method ? (size_t)(arguments - start) : strlen(name));
    is_method |= strchr(name, '.') || strstr(name, "::");
    return encoder_frame(stacks->walk.encoder, buffer_text(&stacks->name),
                         is_method ? FRAME_JAVA : FRAME_NATIVE, NULL, 0);
}

static uint32_t frame_of_generated_code(struct stacks *stacks, const struct range *mapping,
                                        uint64_t pc)
{
    struct process *process = stacks->process;
    if (!process->perf_map) {
        process->perf_map = perf_map_new(process->pid, stacks->output);
        perf_map_refresh(process->perf_map, monotonic_ns());
    }
    stacks->is_doubtful |= process->library_code && !process->keeps_frame_pointers;
    const char *name = perf_map_name(process->perf_map, pc, (int64_t)stacks->walk.stack->ts);
    if (name && process->library_code)
        return frame_of_mapped_method(stacks, name);
    if (!name && mapping->content->name[0])
        return frame_in_file(stacks, mapping, NULL, 0);
    return encoder_frame(stacks->walk.encoder, name ? name : "[unknown]", FRAME_NATIVE, NULL, 0);
}

/* Whether the last frame is a program's _start, which some builds leave without a table. */
static bool is_entry_point(const struct walk *walk)
{
    return walk->count > 1 &&
           strcmp(encoder_frame_view(walk->encoder, walk->frames[walk->count - 2]).name,
                  "__libc_start_main") == 0;
}

static enum native_end walk_native(void *context, struct walk *walk, struct position *at)
{
    struct stacks *stacks = context;
    struct process *process = stacks->process;
    for (int depth = 0; depth < MAX_NATIVE_FRAMES; depth++) {
        if (process->jvm && jvm_holds_code(process->jvm, at->pc))
            return NATIVE_REACHED_JAVA;
        /* A return address can be the first of the next function, so look at the call before it. */
        uint64_t pc = at->pc - !at->interrupted;
        const struct range *mapping = ranges_find(&process->mappings, pc, (int64_t)walk->stack->ts);
        if (!mapping || !mapping->content->executable)
            return NATIVE_LOST;
        struct image *image = images_find(stacks->images, process->pid, mapping);
        struct native_site site =
            image ? site_in_image(stacks, mapping, image, pc)
                  : (struct native_site){.frame = frame_of_generated_code(stacks, mapping, pc)};
        if (!walk_push(walk, site.frame))
            return NATIVE_LOST;
        /* Where there is no table, the ABI marks the outermost frame with a frame pointer of 0. */
        if (site.rule.kind == RULE_ROOT ||
            (site.rule.kind == RULE_FRAME_POINTER && image &&
             (is_entry_point(walk) || (!at->fp && depth && !process->library_code))))
            return NATIVE_ROOT;
        if (!cfi_step(walk, site.rule, at))
            return NATIVE_LOST;
    }
    walk->ran_out = true;
    return NATIVE_LOST;
}

static enum stack_state unwind_user_frames(struct stacks *stacks)
{
    struct walk *walk = &stacks->walk;
    if (stacks->process->jvm)
        return jvm_unwind(stacks->process->jvm, walk, (struct native_walker){walk_native, stacks});
    struct position at = {walk->stack->pc, walk->stack->sp, walk->stack->fp, true};
    stacks->is_doubtful = false;
    if (walk_native(stacks, walk, &at) != NATIVE_ROOT)
        return walk_failure(walk);
    return stacks->is_doubtful ? STACK_BROKEN : STACK_WHOLE;
}

/* On the way back from a signal handler, some registers are already those of the interrupted code.
 */
static bool has_mixed_registers(const struct walk *walk)
{
    for (size_t i = 0; walk->stack->event.kind == EVENT_SAMPLE && i < walk->count; i++)
        if (strcmp(encoder_frame_view(walk->encoder, walk->frames[i]).name, "restore_sigcontext") ==
            0)
            return true;
    return false;
}

const struct walk *stacks_unwind(struct stacks *stacks, struct process *process,
                                 const struct ring_stack *stack)
{
    struct walk *walk = &stacks->walk;
    walk->stack = stack;
    walk->count = walk->mark_count = walk->word_count = 0;
    walk->ran_out = walk->has_gaps = false;
    stacks->process = process;
    kernel_symbols_push(stacks->kernel, walk);
    walk->state = process && !has_mixed_registers(walk) ? unwind_user_frames(stacks) : STACK_BROKEN;
    if (walk->state == STACK_WHOLE && stack->kernel_count >= MAX_KERNEL_FRAMES)
        walk->state = STACK_CUT;
    if (!walk->count)
        walk_push(walk, encoder_frame(walk->encoder, "[unknown]", FRAME_NATIVE, NULL, 0));
    return walk;
}
