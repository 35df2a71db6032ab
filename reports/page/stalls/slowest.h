#pragma once

#include "reports/page/frame/script_data.h"

/* The table "stalls" of slowest.js: COLUMN DUR CAUSE STACK THREAD DETAIL OFFSET */
int slowest_data_write(struct script_data *data);
