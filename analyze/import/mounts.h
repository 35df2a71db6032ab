/* Tidies `mounts`, and works out `mount_windows`. */
#pragma once

#include "reports/db.h"

int mounts_tidy(struct db *db);
