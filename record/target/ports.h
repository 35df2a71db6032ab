/* The TCP ports that a process listens on. */
#pragma once

#include <sys/types.h>

void ports_each_listening(pid_t pid, void (*visit)(void *context, unsigned port), void *context);
