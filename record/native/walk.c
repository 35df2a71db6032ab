#include "record/native/walk.h"

#include <string.h>

#include "common/alloc.h"

static bool page_holds(const struct ring_page *page, uint64_t address)
{
    return address - page->address < MIN_OF(page->size, STACK_PAGE_SIZE);
}

static const struct ring_page *page_of(const struct ring_stack *stack, uint64_t address)
{
    if (!stack->page_count)
        return NULL;
    uint64_t index = address / STACK_PAGE_SIZE - stack->pages[0].address / STACK_PAGE_SIZE;
    if (index < stack->page_count && page_holds(&stack->pages[index], address))
        return &stack->pages[index];
    /* The chunks of a virtual thread come last. */
    for (index = stack->chunks.each[0].sp ? stack->page_count : 0; index--;)
        if (page_holds(&stack->pages[index], address))
            return &stack->pages[index];
    return NULL;
}

static bool copy_out(struct walk *walk, uint64_t address, void *bytes, size_t size)
{
    const struct ring_stack *stack = walk->stack;
    for (uint8_t *to = bytes; size;) {
        const struct ring_page *page = page_of(stack, address);
        if (!page) {
            /* Only a read just past the copy shows that it was cut; a wild one shows nothing. */
            const struct ring_page *last =
                stack->page_count ? &stack->pages[stack->page_count - 1] : NULL;
            if (last && stack->flags & STACK_IS_CUT && last->size &&
                address - last->address < 1 << 17)
                walk->ran_out = true;
            return false;
        }
        size_t at = address - page->address,
               part = MIN_OF(size, MIN_OF(page->size, STACK_PAGE_SIZE) - at);
        memcpy(to, page->bytes + at, part);
        to += part;
        address += part;
        size -= part;
    }
    return true;
}

bool walk_read(struct walk *walk, uint64_t address, void *bytes, size_t size)
{
    if (!copy_out(walk, address, bytes, size))
        return false;
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        if (walk->word_count++ >= MAX_STACK_WORDS)
            continue;
        walk->words[walk->word_count - 1].address = address + at;
        memcpy(&walk->words[walk->word_count - 1].value, (char *)bytes + at, sizeof(uint64_t));
    }
    return true;
}

uint64_t walk_peek(struct walk *walk, uint64_t address)
{
    uint64_t word = 0;
    return walk_holds(walk, address) && copy_out(walk, address, &word, sizeof word) ? word : 0;
}

bool walk_holds(const struct walk *walk, uint64_t address)
{
    return page_of(walk->stack, address);
}

bool walk_saved_fp(struct walk *walk, uint64_t address, uint64_t *fp)
{
    if (!walk_word(walk, address, fp))
        return false;
    walk->word_count -= !walk_holds(walk, *fp);
    return true;
}

void walk_mark(struct walk *walk, uint64_t address)
{
    struct stack_mark mark = {.offset = (uint32_t)(address - walk->stack->sp)};
    bool ran_out = walk->ran_out;
    if (address < walk->stack->sp || !walk_read(walk, address, &mark.value, sizeof mark.value))
        walk->ran_out = ran_out;
    else if (walk->mark_count++ < MAX_SITE_MARKS)
        walk->marks[walk->mark_count - 1] = mark;
}

bool walk_push(struct walk *walk, uint32_t frame)
{
    if (walk->count == MAX_WALK_FRAMES) {
        walk->ran_out = true;
        return false;
    }
    walk->frames[walk->count++] = frame;
    return true;
}
