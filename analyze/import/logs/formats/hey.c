/* The CSV of hey and of oha, which took after it. All is in seconds, and starts count from the
 * run's. */
#include "analyze/import/logs/formats/formats.h"
#include "analyze/import/logs/reader/sheet.h"

#define LEFT_OUT "it has no rows for requests that timed out or got no reply"

static bool find_named(const struct cells *cells, struct columns *columns, const char *start,
                       const char *duration, const char *status)
{
    int *at = columns->at;
    at[COLUMN_TIME] = cells_find(cells, start);
    at[COLUMN_DURATION] = cells_find(cells, duration);
    at[COLUMN_STATUS] = cells_find(cells, status);
    at[COLUMN_CONNECT] = cells_find(cells, "dnsdialup");
    columns->is_header = true;
    columns->duration_unit = columns->start_unit = SECOND;
    return at[COLUMN_TIME] >= 0 && at[COLUMN_DURATION] >= 0 && at[COLUMN_CONNECT] >= 0;
}

static bool find_in_hey(const struct reader *reader, const struct cells *cells,
                        struct columns *columns)
{
    (void)reader;
    return find_named(cells, columns, "offset", "responsetime", "statuscode");
}

static bool find_in_oha(const struct reader *reader, const struct cells *cells,
                        struct columns *columns)
{
    (void)reader;
    return find_named(cells, columns, "requeststart", "requestduration", "status");
}

const struct log_format HEY_CSV = {
    .name = "hey CSV",
    .stamp_is_known = true,
    .omission = LEFT_OUT ", nor any after the first million",
    .find_columns = find_in_hey,
    .next = sheet_next,
};

const struct log_format OHA_CSV = {
    .name = "oha CSV",
    .stamp_is_known = true,
    .omission = LEFT_OUT,
    .find_columns = find_in_oha,
    .next = sheet_next,
};
