#include "analyze/import/import.h"

#include <limits.h>
#include <string.h>

#include "analyze/command.h"
#include "analyze/database.h"
#include "analyze/input.h"
#include "analyze/output.h"
#include "analyze/temporary.h"

static int check_output(const char *path, bool replace)
{
    struct stat status;
    if (!path || strcmp(path, "-") == 0)
        return fail(USAGE_ERROR, "import needs -o FILE.db");
    if (lstat(path, &status) != 0)
        return 0;
    if (!S_ISREG(status.st_mode))
        return fail(-EEXIST, "%s exists and is not a plain file; give -o another name", path);
    return replace ? 0 : fail(-EEXIST, "%s already exists; give -o another name, or --force", path);
}

static int add_input(struct segments *segments, const char *input, const char *output)
{
    struct stat status;
    if (stat(input, &status) == 0 && S_ISREG(status.st_mode) && database_is_sqlite(input))
        return fail(-EINVAL, "%s is already a database; give import the recording itself", input);
    int error = output_check_replaceable(output, input);
    return error ? error : segments_add(segments, input);
}

static int run(struct invocation *call)
{
    const char *path = call->output_path;
    bool replace = option_value(call, "force") != NULL;
    struct segments segments = {0};
    struct temporary *file = NULL;
    struct db db = {0};
    int error = check_output(path, replace);
    for (int i = 0; i < call->argument_count && !error; i++)
        error = add_input(&segments, call->arguments[i], path);
    if (error || (error = temporary_new(path, &file)))
        goto done;
    error = import_segments(&segments, temporary_path(file));
    if (error || (error = database_open(temporary_path(file), &db)))
        goto done;
    error = input_warn(call->argument_count == 1 ? call->arguments[0] : path, &db);
    if (error)
        goto done;
    temporary_take_mode(file, path);
    error = temporary_keep(file, path, replace);
done:
    database_close(&db);
    temporary_free(file);
    segments_free(&segments);
    return error;
}

const struct command import_command = {
    .name = "import",
    .usage = "INPUT... -o FILE.db",
    .summary = "Turn recordings into one SQLite database",
    .help = "Every command takes the database as its INPUT, and so does any SQLite client.\n\n"
            "Example:\n"
            "  stallview import host-a host-b -o both.db\n",
    .options = {{"force", NULL, "replace the output if it exists", NULL}},
    .extra_arguments = INT_MAX,
    .own_files = true,
    .run = run,
};
