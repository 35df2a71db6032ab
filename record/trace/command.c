#include "record/trace/command.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/shared/processor.h"
#include "common/text.h"

/* The file that execvp() would run, without links; or NULL. */
static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return realpath(name, NULL);
    SCOPED(buffer) path = {0};
    char *found = NULL;
    for (const char *folder = getenv("PATH"); folder && *folder && !found;) {
        int size = (int)strcspn(folder, ":");
        path.size = 0;
        buffer_printf(&path, "%.*s%s%s", size, folder, size ? "/" : "", name);
        if (access(buffer_text(&path), X_OK) == 0)
            found = realpath(buffer_text(&path), NULL);
        folder += size + (folder[size] != 0);
    }
    return found;
}

static bool mentions(char *const *command, const char *text)
{
    static const char *const variables[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
                                            "_JAVA_OPTIONS"};
    for (; *command; command++)
        if (strstr(*command, text))
            return true;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && strstr(value, text))
            return true;
    }
    return false;
}

static struct content *code_of(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status))
        return NULL;
    struct content *code = content_new(path);
    code->inode = status.st_ino;
    code->executable = true;
    return code;
}

struct content *command_main_code(char *const *command)
{
    static const char *const folders[] = {"lib", "lib/" PROCESSOR_JDK_FOLDER,
                                          "jre/lib/" PROCESSOR_JDK_FOLDER};
    static const char launcher[] = "/bin/java";
    char *program = find_program(*command);
    bool is_java = program && text_ends_with(program, launcher) && !mentions(command, "-XXaltjvm");
    struct content *code = is_java ? NULL : code_of(program);
    SCOPED(buffer) path = {0};
    for (size_t i = 0; is_java && i < COUNT_OF(folders) && !code; i++) {
        path.size = 0;
        buffer_printf(&path, "%.*s/%s/server/libjvm.so", (int)(strlen(program) - strlen(launcher)),
                      program, folders[i]);
        code = code_of(buffer_text(&path));
    }
    free(program);
    return code;
}

bool command_may_set(char *const *command, const char *flag)
{
    static const char *const other_ways[] = {"ExtendedDTraceProbes", "@",
                                             "-XX:Flags=", "-XX:VMOptionsFile="};
    for (size_t i = 0; i < COUNT_OF(other_ways); i++)
        if (mentions(command, other_ways[i]))
            return true;
    return mentions(command, flag);
}
