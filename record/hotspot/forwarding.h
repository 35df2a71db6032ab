/* Finding ZGC's forwarding tables, which bpf/references.h reads. */
#pragma once

#include <stdbool.h>

#include "bpf/shared.h"
#include "record/hotspot/layout.h"

/* All 0 if this JVM's tables cannot be found. */
struct forwarding_config forwarding_find(struct vm vm, bool is_generational);
