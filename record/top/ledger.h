/*
 * Stall time by cause and by place, with each instant of a thread counted once. Stalls come in any
 * order, each when it has ended, so they are held until the second is over.
 */
#pragma once

#include "record/options.h"
#include "record/top/pauses.h"
#include "record/top/served.h"

struct ledger;

struct ledger *ledger_new(const struct options *options, const struct places *places,
                          const struct pauses *pauses, struct served *served);
void ledger_free(struct ledger *ledger);

void ledger_add(struct ledger *ledger, const struct stall *stall, struct place place);

/* Like ledger_add(). A fast fault's place is given the weight of all that its stack stands for. */
void ledger_add_fault(struct ledger *ledger, const struct stall *stall, struct place place,
                      const struct fault_row *row);

/* Sets the second's `stalled` and `worst`, and starts the next. */
void ledger_take(struct ledger *ledger, struct second *second, bool is_last);
