#include "record/hotspot/metadata/layout.h"

#include <stdio.h>
#include <string.h>

#include "common/error.h"
#include "common/intern.h"

enum {
    MAX_TABLE_ROWS = 10000,
    MAX_NAME = 160
};

/* Every name in the JVM's tables, with its value. */
struct dictionary {
    struct intern names;
    ARRAY(uint64_t) values;
    struct memory *memory;
    struct symbol_finder symbols;
};

struct table {
    const char *name, *entry; /* the middles of its symbols' names */
    const char *name_column, *value_column;
    size_t value_size;
    bool has_fields;
};

static const struct table tables[] = {
    {"Structs", "StructEntry", "TypeName", "Offset", 8, true},
    {"Types", "TypeEntry", "TypeName", "Size", 8, false},
    {"IntConstants", "IntConstantEntry", "Name", "Value", 4, false},
    {"LongConstants", "LongConstantEntry", "Name", "Value", 8, false},
};

static uint64_t exported(const struct dictionary *dictionary, const char *first, const char *second,
                         const char *third)
{
    char name[MAX_NAME];
    snprintf(name, sizeof name, "gHotSpotVM%s%s%s", first, second, third);
    return memory_u64(dictionary->memory,
                      dictionary->symbols.find(dictionary->symbols.context, name));
}

static int read_table(struct dictionary *dictionary, const struct table *table)
{
    struct memory *memory = dictionary->memory;
    uint64_t row = exported(dictionary, table->name, "", "");
    uint64_t stride = exported(dictionary, table->entry, "ArrayStride", "");
    if (!row || !stride)
        return fail(-ENOTSUP, "the JVM does not export gHotSpotVM%s, as HotSpot does", table->name);
    uint64_t name_at = exported(dictionary, table->entry, table->name_column, "Offset");
    uint64_t value_at = exported(dictionary, table->entry, table->value_column, "Offset");
    uint64_t field_at =
        table->has_fields ? exported(dictionary, table->entry, "FieldName", "Offset") : 0;
    uint64_t static_at =
        table->has_fields ? exported(dictionary, table->entry, "IsStatic", "Offset") : 0;
    uint64_t address_at =
        table->has_fields ? exported(dictionary, table->entry, "Address", "Offset") : 0;

    char name[2 * MAX_NAME + 2];
    for (int i = 0; i < MAX_TABLE_ROWS &&
                    memory_text(memory, memory_u64(memory, row + name_at), name, MAX_NAME);
         i++, row += stride) {
        uint64_t value = memory_number(memory, row + value_at, table->value_size);
        if (table->value_size == 4)
            value = (uint64_t)(int32_t)value;
        if (table->has_fields) {
            memory_text(memory, memory_u64(memory, row + field_at),
                        stpcpy(name + strlen(name), "::"), MAX_NAME);
            if (memory_u32(memory, row + static_at))
                value = memory_u64(memory, row + address_at);
        }
        if (intern_add_text(&dictionary->names, name) > dictionary->values.count)
            *ARRAY_PUSH(dictionary->values) = value;
    }
    return 0;
}

static uint64_t look_up(const struct dictionary *dictionary, const char *names)
{
    for (size_t length; *names; names += length + (names[length] == '|')) {
        length = strcspn(names, "|");
        uint32_t id = intern_find(&dictionary->names, names, length);
        if (id && id <= dictionary->values.count)
            return dictionary->values.items[id - 1];
    }
    return ABSENT;
}

/* A JVM cannot be read without what is NEEDED. One that lacks what is WANTED is read in part. */
enum need {
    OPTIONAL,
    WANTED,
    NEEDED
};

/* A release is told by entries that it must have, so that no other can go missing unnoticed. */
#define HAS(name) (at->name != ABSENT)
#define SINCE_11 HAS(code_heaps)
#define SINCE_21 HAS(class_field_stream)
#define SINCE_24 (HAS(blob_mutable_data) || HAS(thread_owner_id) || HAS(mark_class_shift))
#define WANTED_IF(condition) ((condition) ? WANTED : OPTIONAL)
#define NEEDED_IF(condition) ((condition) ? NEEDED : OPTIONAL)
#define FOR_ZGC WANTED_IF(is_z &&SINCE_21)
#define FOR_OLD_ZGC WANTED_IF(is_z &&HAS(flag_types_are_numbers) && !SINCE_24)
#define OLDER OPTIONAL /* what replaced it is asked for in its absence */
#define NEWER OPTIONAL

static void append_missing(const struct layout *at, bool is_z, enum need level, struct buffer *out)
{
    const struct {
        enum need need;
        uint64_t value;
        const char *names;
    } entries[] = {
#define LIST_ENTRY(need, name, names) {need, at->name, names},
        LAYOUT_ENTRIES(LIST_ENTRY)};

    for (size_t i = 0, count = 0; i < COUNT_OF(entries); i++)
        if (entries[i].value == ABSENT && entries[i].need == level)
            buffer_printf(out, "%s%.*s", count++ ? ", " : "", (int)strcspn(entries[i].names, "|"),
                          entries[i].names);
}

void layout_append_missing(const struct layout *at, bool is_z, struct buffer *names)
{
    append_missing(at, is_z, WANTED, names);
}

static int fill(struct layout *layout, const struct dictionary *dictionary)
{
#define LOOK_UP_ENTRY(need, name, names) layout->name = look_up(dictionary, names);
    LAYOUT_ENTRIES(LOOK_UP_ENTRY)
    SCOPED(buffer) missing = {0};
    append_missing(layout, false, NEEDED, &missing);
    if (missing.size)
        return fail(-ENOTSUP, "this JVM's structure tables lack %s", buffer_text(&missing));
    if (layout->pc_desc_size < 8 || layout->pc_desc_size > 64)
        return fail(-ENOTSUP, "this JVM's structure tables give an unlikely size for PcDesc");
    return 0;
}

int layout_read(struct layout *layout, struct memory *memory, struct symbol_finder symbols)
{
    SCOPED(cached_memory) cache = cached_memory(memory);
    struct dictionary dictionary = {.memory = &cache.memory, .symbols = symbols};
    int err = 0;
    for (size_t i = 0; i < COUNT_OF(tables) && !err; i++)
        err = read_table(&dictionary, &tables[i]);
    if (!err)
        err = fill(layout, &dictionary);
    intern_free(&dictionary.names);
    free(dictionary.values.items);
    return err;
}
