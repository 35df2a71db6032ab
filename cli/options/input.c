#include "cli/options/input.h"

#include "analyze/db/database.h"
#include "analyze/derive/build.h"
#include "analyze/findings/common/host_filter.h"
#include "cli/options/log_options.h"
#include "cli/options/output.h"
#include "cli/options/owner_options.h"
#include "reports/words/data_quality.h"

int input_gather(struct inputs *inputs, const struct invocation *call, int count)
{
    inputs->has_pattern = call->logs.values[LOG_FORMAT] && !call->logs.path_count;
    for (int i = 0; i < count; i++)
        TRY(inputs_add(inputs, call->arguments[i]));
    TRY(owner_options_parse(inputs, call));
    TRY(log_options_parse(&inputs->logs, &call->logs));
    for (int i = LOG_OFFSET; i < LOG_OPTION_COUNT; i++)
        if (call->logs.values[i] && !inputs->logs.files.count)
            return fail(USAGE_ERROR, "--%s needs a log; add --requests FILE",
                        log_option_list[i].name);
    for (size_t i = 0; i < inputs->logs.files.count && call->output_path; i++)
        TRY(output_check_replaceable(call->output_path, inputs->logs.files.items[i].path));
    return 0;
}

int input_warn(const char *name, struct db *db, bool of_logs)
{
    SCOPED(data_quality) quality = {0};
    int error = data_quality_add_caveats(db, CAVEAT_DAMAGE, &quality);
    if (!error && of_logs)
        error = data_quality_add_caveats(db, CAVEAT_LOG, &quality);
    for (size_t i = 0; i < quality.caveats.count; i++) {
        const struct caveat *caveat = &quality.caveats.items[i];
        const char *damage = values_text(&caveat->values, "reasons"),
                   *path = values_text(&caveat->values, "path");
        SCOPED(buffer) text = {0};
        if (damage)
            notice("warning: %s: the recording is incomplete: %s", name, damage);
        if (path) {
            log_caveat_append(caveat, &text);
            notice("%s: %s", path, buffer_text(&text));
        }
    }
    return error;
}

int input_open(const struct invocation *call, struct db *db)
{
    const char *input = call->arguments[0];
    SCOPED(inputs) inputs = {0};
    int version = 0;
    TRY(input_gather(&inputs, call, 1));
    if (inputs.database)
        TRY(database_open_any(input, db, &version));
    int trusted = version == DATABASE_VERSION ? database_trust(input, db) : 0;
    if (trusted < 0)
        return trusted;
    if (!trusted && version == DATABASE_VERSION)
        notice("warning: %s has a changed schema; only the rows of stallview's tables are read",
               input);
    if (!trusted || inputs.logs.files.count || inputs.prefixes.count || inputs.idle_globs.count) {
        database_close(db);
        TRY(build_or_reuse(&inputs, db));
    }
    int error = input_warn(input, db, inputs.logs.files.count);
    return error ? fail(error, "cannot read %s: %s", input, error_message())
                 : owner_options_warn(call, db);
}

bool input_open_again(struct db *first, struct db *again)
{
    if (!database_open_again(first, again))
        return false;
    if (first->filter.host && hosts_choose(again, first->filter.host))
        return false;
    again->filter = first->filter;
    return true;
}
