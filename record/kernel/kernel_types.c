#include "record/kernel/kernel_types.h"

#include <bpf/btf.h>
#include <string.h>
#include <unistd.h>

#include "common/error.h"
#include "common/idmap.h"
#include "common/intern.h"

struct choice {
    const struct btf *all;
    struct btf *kept;
    struct idmap new_ids;
    bool has_failed;
};

static __u32 keep(struct choice *choice, __u32 id)
{
    __u32 known = (__u32)idmap_get(&choice->new_ids, id);
    if (known || !id)
        return known;
    const struct btf_type *type = btf__type_by_id(choice->all, id);
    int added = type ? btf__add_type(choice->kept, choice->all, type) : -1;
    choice->has_failed |= added < 0;
    if (added < 0)
        return 0;
    idmap_set(&choice->new_ids, id, (uint64_t)added);
    return (__u32)added;
}

/* Where a type has the id of its part with that index, or NULL. Adding a type moves the others. */
static __u32 *part_of(const struct btf *kept, __u32 id, int index)
{
    struct btf_type *type = (struct btf_type *)btf__type_by_id(kept, id);
    if (btf_is_composite(type))
        return index < btf_vlen(type) ? &btf_members(type)[index].type : NULL;
    if (btf_is_array(type))
        return !index ? &btf_array(type)->type : index == 1 ? &btf_array(type)->index_type : NULL;
    return !index && (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) ? &type->type
                                                                                    : NULL;
}

/* To a relocation all pointers are alike, so they become pointers to void. */
static void keep_parts(struct choice *choice)
{
    for (__u32 id = 1; id < btf__type_cnt(choice->kept); id++) {
        bool is_pointer = btf_is_ptr(btf__type_by_id(choice->kept, id));
        for (int i = 0; part_of(choice->kept, id, i); i++) {
            __u32 part = is_pointer ? 0 : keep(choice, *part_of(choice->kept, id, i));
            *part_of(choice->kept, id, i) = part;
        }
    }
}

/* That of a type which a relocation can start from, less any suffix from "___" on; or else 0. */
static size_t name_of(const struct btf *btf, __u32 id, const char **name)
{
    const struct btf_type *type = btf__type_by_id(btf, id);
    if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type))
        return 0;
    *name = btf__name_by_offset(btf, type->name_off);
    const char *suffix = **name ? strstr(*name + 1, "___") : NULL;
    return suffix ? (size_t)(suffix - *name) : strlen(*name);
}

int kernel_types_write(const struct btf *all, const struct btf *own, int fd)
{
    SCOPED(intern) names = {0};
    const char *name;
    size_t length;
    for (__u32 id = 1; id < btf__type_cnt(own); id++)
        if ((length = name_of(own, id, &name)))
            intern_add(&names, name, length);
    struct choice choice = {all, .kept = btf__new_empty()};
    if (!choice.kept)
        out_of_memory();
    for (__u32 id = 1, count = btf__type_cnt(all); id < count; id++)
        if ((length = name_of(all, id, &name)) && intern_find(&names, name, length))
            keep(&choice, id);
    keep_parts(&choice);
    __u32 size = 0;
    const void *bytes = choice.has_failed ? NULL : btf__raw_data(choice.kept, &size);
    int err = bytes && write(fd, bytes, size) == size
                  ? 0
                  : fail_errno("cannot copy the kernel's types for a BPF program");
    idmap_free(&choice.new_ids);
    btf__free(choice.kept);
    return err;
}
