/*
 * What request.js and waterfall.js show of the requests that can be opened, as script_data.h has
 * it. REQUEST is a line of the first table, and times count from its start.
 *
 *     requests  ID COLUMN OFFSET UNIX_µS DUR CLIENT_DUR READ_AFTER REPLY_AFTER ON_SERVER LABEL PORT
 *               FAILED AMBIGUOUS READER WRITER CAUSE INFERRED ROUTE     -1 is a time that is not
 * known parts     REQUEST CAUSE DUR FROM TO INFERRED BEHIND COUNT STACK DETAIL steps     REQUEST
 * CAUSE FROM TO PROCESS THREAD STACK DEPTH INFERRED BEHIND waits     REQUEST CAUSE FROM TO PROCESS
 * THREAD STACK AWAITED_PROCESS AWAITED_THREAD typical   ROUTE CAUSE DUR STACK WHOLE_DUR
 */
#pragma once

#include "reports/page/frame/script_data.h"

/* Writes those of the page's `openable`. The slowest come first, and get what room there is. */
int request_data_write(struct script_data *data);
