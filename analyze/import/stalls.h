/* Fills `stalls` from the tables of events, once they and `recordings` are whole. */
#pragma once

#include "reports/db.h"

int stalls_derive(struct db *db);
