/* What to do about a finding: a table of rules, none of which recommends what is already set. */
#pragma once

#include "reports/findings.h"

struct fact {
    char *key, *value;
};

/* Those of one process and its host. All zeroes is empty. */
struct facts {
    ARRAY(struct fact) list;
    bool compacts, misses_tlb; /* whether those are among the findings */
};

void facts_add(struct facts *facts, const char *key, const char *value);
void facts_free(struct facts *facts);

/* Adds the advice of every rule that applies to `finding->advice`. */
void advice_add(struct finding *finding, const struct facts *facts);
