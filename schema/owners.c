#include "schema/owners.h"

#include <string.h>

#include "common/asset.h"
#include "common/text.h"

static enum frame_owner java_owner(const char *name)
{
    enum frame_owner section = OWNER_JDK;
    for (const char *line = asset("schema/libraries.txt")->bytes; *line;) {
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
