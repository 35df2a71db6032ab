#include "record/top/places.h"

#include "schema/owners.h"

void places_free(struct places *places)
{
    IDMAP_FOR_EACH (each, &places->thread_names)
        free(each->pointer);
    idmap_free(&places->thread_names);
    free(places->by_stack.items);
    free(places->owners.items);
    free(places->ended_threads.items);
}

void places_add_stack(struct places *places, const struct encoder *encoder, int64_t id,
                      const uint32_t *frames, size_t count)
{
    struct place place = {0};
    int best = OWNER_NONE;
    for (size_t i = 0; i < count; i++) {
        struct frame_view frame = encoder_frame_view(encoder, frames[i]);
        ARRAY_RESERVE(places->owners, (size_t)frames[i] + 1);
        uint8_t *known = &places->owners.items[frames[i]];
        if (!*known)
            *known = (uint8_t)(frame_owner(frame.name, frame.kind) + 1);
        if (*known - 1 > best) {
            best = *known - 1;
            place.method = frame.name;
            place.line = frame.line;
        }
        place.site = hash_with(place.site, frames[i]) | 1;
    }
    ARRAY_RESERVE(places->by_stack, (size_t)id + 1);
    places->by_stack.items[id] = place;
}

struct place places_of_stack(const struct places *places, int64_t id)
{
    return (size_t)id < places->by_stack.capacity ? places->by_stack.items[id] : (struct place){0};
}

void places_add_thread(struct places *places, const struct thread_row *thread)
{
    free(idmap_get_pointer(&places->thread_names, (uint64_t)thread->id));
    idmap_set_pointer(&places->thread_names, (uint64_t)thread->id, xstrdup(thread->name));
    if (thread->to_ts)
        *ARRAY_PUSH(places->ended_threads) = (uint64_t)thread->id;
}

const char *places_thread_name(const struct places *places, int64_t thread_id)
{
    const char *name = idmap_get_pointer(&places->thread_names, (uint64_t)thread_id);
    return name ? name : "";
}

void places_forget_ended_threads(struct places *places)
{
    for (size_t i = 0; i < places->ended_threads.count; i++) {
        free(idmap_get_pointer(&places->thread_names, places->ended_threads.items[i]));
        idmap_remove(&places->thread_names, places->ended_threads.items[i]);
    }
    places->ended_threads.count = 0;
}
