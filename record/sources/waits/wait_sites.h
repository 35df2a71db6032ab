/* The recorder's half of bpf/shared/wait_sites.h: it tells of sites, and keeps their frames. */
#pragma once

#include "record/sources/source.h"
#include "record/sources/waits/reasons.h"

struct wait_sites;

struct wait_sites *wait_sites_new(struct settings *settings);
void wait_sites_free(struct wait_sites *sites);

/* Tells the kernel program of a wait that has come with its stack, or confirms its site. */
void wait_sites_learn(struct wait_sites *sites, const struct event *event, uint32_t key,
                      struct wait_reason reason);

/*
 * Gives a wait at a known site its `stack_id`, and its `walk` unless the site is idle. False if
 * others have taken its slot since.
 */
bool wait_sites_recall(struct wait_sites *sites, struct event *event, struct output *output,
                       enum cause_id *cause);
