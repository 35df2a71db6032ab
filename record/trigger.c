#include "record/trigger.h"

#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/error.h"
#include "common/units.h"
#include "record/trace/near.h"

#define REQUEST "request"

static int refuse_cause(const char *name)
{
    struct near_names near = {.wanted = name};
    struct buffer known = {0};
    for (int cause = 0; cause < CAUSE_COUNT; cause++) {
        near_offer(&near, all_causes[cause].name);
        buffer_printf(&known, "%s, ", all_causes[cause].name);
    }
    near_offer(&near, REQUEST);
    int err = near.count ? fail(-EINVAL, "there is no cause '%s'%s", name, near_advice(&near))
                         : fail(-EINVAL, "there is no cause '%s'; choose from %s" REQUEST, name,
                                buffer_text(&known));
    buffer_free(&known);
    return err;
}

static int add(struct triggers *triggers, const char *name, const char *time, const char **source)
{
    enum cause cause = cause_by_name(name);
    bool is_request = strcmp(name, REQUEST) == 0;
    if (!is_request && strcmp(name, all_causes[cause].name) != 0)
        return refuse_cause(name);
    int64_t ns, *least = is_request ? &triggers->request : &triggers->stalls[cause];
    int err = parse_duration(time, &ns);
    if (err)
        return err;
    *least = MAX_OF(*least ? MIN_OF(*least, ns) : ns, 1);
    *source = is_request ? "requests" : all_causes[cause].source;
    return 0;
}

int triggers_add(struct triggers *triggers, const char *text, const char **source)
{
    char *time = xstrdup(text), *name = strsep(&time, ":");
    int err = time ? add(triggers, name, time, source)
                   : fail(-EINVAL, "'%s' is not CAUSE:TIME; write one like major_fault:50ms", text);
    free(name);
    return err;
}

bool triggers_match(const struct triggers *triggers, const struct row_type *type, const void *row,
                    struct trigger_row *trigger)
{
    struct stall stall;
    if (type == &span_type) {
        const struct span_row *span = row;
        *trigger = (struct trigger_row){.ts = span->ts,
                                        .dur = span->dur,
                                        .pid = span->pid,
                                        .tid = span->tid,
                                        .cause = REQUEST,
                                        .threshold = triggers->request};
    } else if (stall_of_row(type, row, &stall)) {
        *trigger = (struct trigger_row){.ts = stall.ts,
                                        .dur = stall.dur,
                                        .pid = stall.pid,
                                        .tid = stall.tid,
                                        .cause = all_causes[stall.cause].name,
                                        .threshold = triggers->stalls[stall.cause]};
    } else {
        return false;
    }
    return trigger->threshold && trigger->dur >= trigger->threshold;
}
