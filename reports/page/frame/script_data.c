#include "reports/page/frame/script_data.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/findings/profiles/profile.h"
#include "schema/causes.h"

enum {
    MAX_FRAMES = 80,
    MAX_STACK_BYTES = 1000000, /* of frames and stacks */
    MAX_TEXT_BYTES = 1500000,
    ESCAPE_BYTES = 5, /* what "&quot;" adds */
};

uint32_t script_data_text(struct script_data *data, const char *whole)
{
    struct clipped clipped = markup_clip(whole);
    const char *text = clipped.text;
    uint32_t known = intern_find(&data->texts, text, strlen(text));
    if (known || !*text)
        return known;
    if (data->text_bytes > MAX_TEXT_BYTES)
        text = "(left out, to keep the page small)";
    for (const char *at = text; *at; at++)
        data->text_bytes += strchr("<>&\"", *at) || *at < ' ' ? 1 + ESCAPE_BYTES : 1;
    return intern_add_text(&data->texts, text);
}

/* Frees `line`. */
static uint32_t add_line(struct intern *table, struct buffer *line)
{
    uint32_t place = intern_add_text(table, buffer_text(line));
    buffer_free(line);
    return place;
}

uint32_t script_data_cause(struct script_data *data, const char *name)
{
    const struct cause *cause = cause_find(name);
    struct buffer line = {0};
    buffer_printf(&line, "%" PRIu32, script_data_text(data, name));
    buffer_printf(&line, " %" PRIu32, script_data_text(data, cause_title(name)));
    buffer_printf(&line, " %" PRIu32, script_data_text(data, cause ? cause->meaning : ""));
    return add_line(&data->causes, &line);
}

static uint32_t add_frame(struct script_data *data, struct query *frame)
{
    const char *kind = frame_styles[frame_kind_find(query_text(frame, 1))].name;
    struct buffer line = {0};
    buffer_printf(&line, "%" PRIu32, script_data_text(data, query_text(frame, 0)));
    buffer_printf(&line, " %" PRIu32, script_data_text(data, kind));
    buffer_printf(&line, " %" PRIu32 " %" PRId64, script_data_text(data, query_text(frame, 2)),
                  query_int(frame, 3));
    return add_line(&data->frame_lines, &line);
}

uint32_t script_data_stack(struct script_data *data, int64_t id)
{
    uint32_t place = (uint32_t)idmap_get(&data->stack_places, (uint64_t)id);
    query_rewind(data->stack);
    query_bind_int(data->stack, ":id", id);
    if (place || !query_next(data->stack))
        return place;
    struct buffer line = {0};
    buffer_printf(&line, "%" PRIu32, script_data_text(data, query_text(data->stack, 0)));
    for (int column = 1; column <= 3; column++)
        buffer_printf(&line, " %" PRId64, query_int(data->stack, column));

    /* Frames leave half of the room for texts to labels and places. */
    bool fits = data->stack_lines.total_size + data->frame_lines.total_size < MAX_STACK_BYTES &&
                data->text_bytes < MAX_TEXT_BYTES / 2;
    query_rewind(data->frames);
    query_bind_int(data->frames, ":id", id);
    for (int depth = 0; fits && depth < MAX_FRAMES && query_next(data->frames); depth++)
        buffer_printf(&line, " %" PRIu32, add_frame(data, data->frames));
    place = add_line(&data->stack_lines, &line);
    idmap_set(&data->stack_places, (uint64_t)id, place);
    return place;
}

void script_data_write_row(struct script_data *data, int64_t key, struct query *row,
                           const char *form)
{
    markup_text(data->page->markup, "%" PRId64, key);
    for (int i = 0; form[i]; i++)
        markup_text(data->page->markup, " %" PRId64,
                    form[i] == 't'   ? script_data_text(data, query_text(row, i))
                    : form[i] == 'c' ? script_data_cause(data, query_text(row, i))
                    : form[i] == 's' ? script_data_stack(data, query_int(row, i))
                                     : query_int(row, i));
    markup_newline(data->page->markup);
}

void script_data_begin(struct script_data *data, struct page *page)
{
    *data = (struct script_data){.page = page,
                                 .stack = db_query(page->db, PAGE_QUERIES, "stack"),
                                 .frames = db_query(page->db, PAGE_QUERIES, "frames")};
    /* Causes get their words before labels can use up the room. */
    for (size_t i = 0; i < CAUSE_COUNT; i++)
        script_data_cause(data, causes[i].name);
}

/* Frees `lines`. */
static void write_table(struct markup *markup, const char *name, struct intern *lines)
{
    page_open_data(markup, name);
    for (uint32_t i = 1; i <= intern_count(lines); i++) {
        markup_text(markup, "%s", intern_get(lines, i)->bytes);
        markup_newline(markup);
    }
    markup_close(markup);
    intern_free(lines);
}

int script_data_end(struct script_data *data)
{
    write_table(data->page->markup, "texts", &data->texts);
    write_table(data->page->markup, "causes", &data->causes);
    write_table(data->page->markup, "frames", &data->frame_lines);
    write_table(data->page->markup, "stacks", &data->stack_lines);
    idmap_free(&data->stack_places);
    int error = query_end(data->stack);
    return first_error(error, query_end(data->frames));
}
