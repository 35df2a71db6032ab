/* Tidies `mounts`, and works out `mount_windows`. */
#pragma once

#include "reports/db.h"

int mounts_tidy(struct db *db);

/* Adds the time between the mounts of each virtual thread to the waits. */
int mounts_add_waits(struct db *db);
