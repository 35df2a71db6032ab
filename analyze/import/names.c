#include "analyze/import/names.h"

#include <string.h>

#include "common/alloc.h"
#include "common/asset.h"
#include "common/text.h"

static enum frame_owner java_owner(const char *name)
{
    enum frame_owner section = OWNER_JDK;
    for (const char *line = asset("analyze/import/libraries.txt")->bytes; *line;) {
        size_t length = strcspn(line, "\n");
        if (text_starts_with(line, "[libraries]"))
            section = OWNER_LIBRARY;
        else if (length && line[0] != '#' && strncmp(name, line, length) == 0)
            return section;
        line += length + (line[length] != '\0');
    }
    return OWNER_APPLICATION;
}

enum frame_owner frame_owner(const char *name, enum frame_kind kind)
{
    if (kind == FRAME_KERNEL || !*name || strcmp(name, "[unknown]") == 0)
        return OWNER_NONE;
    if (name[0] == '[')
        return OWNER_UNNAMED;
    if (kind == FRAME_NATIVE)
        return OWNER_NATIVE;
    /* Stubs such as "Interpreter" have no class. "$$" marks lambda proxies and CGLIB's classes. */
    if (!strchr(name, '.') || strstr(name, "$$Lambda") || strstr(name, "CGLIB$$") ||
        strstr(name, ".$Proxy"))
        return OWNER_RUNTIME;
    return java_owner(name);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_separator(char c)
{
    return c && strchr("-_#.:/ ", c);
}

void append_pool_name(struct buffer *out, const char *thread)
{
    /* The last number is the counter if only punctuation follows it. Earlier ones tell pools
     * apart, as the port does in "http-nio-8080-exec-7". */
    size_t size = strlen(thread), end = size;
    while (end && strchr(")]", thread[end - 1]))
        end--;
    size_t start = end;
    while (start && is_digit(thread[start - 1]))
        start--;
    if (start == end) {
        buffer_append(out, thread, size);
        return;
    }
    while (start && is_separator(thread[start - 1]))
        start--;
    if (end < size && start && strchr("([", thread[start - 1])) {
        end++;
        for (start--; start && is_separator(thread[start - 1]);)
            start--;
    }
    buffer_append(out, thread, start ? start : end);
    buffer_append(out, thread + end, size - end);
}
