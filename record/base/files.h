/* Reading the small text files of /proc and /sys. A missing file is ordinary there. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/units.h"

/* Replaces the content of `out` by the file's, up to 64 MB. False, with errno, if unreadable. */
PRINTF_LIKE(2) bool read_file(struct buffer *out, const char *format, ...);

/* The number that the file starts with, or `otherwise`. */
PRINTF_LIKE(2) int64_t read_file_number(int64_t otherwise, const char *format, ...);

/* Cuts the next line off `*rest`, in place. NULL at the end. */
char *next_line(char **rest);

/* What follows `key` and blanks, on the first line of `text` that starts with it; or NULL. */
const char *value_of_line(const char *text, const char *key);
int64_t number_of_line(const char *text, const char *key, int64_t otherwise);

/* Takes the next range off a list like "0-3,8". False at the end. */
bool next_range(const char **rest, long *first, long *last);

/* The id that a task has in its own PID namespace, from the text of its `status`. */
pid_t innermost_pid(const char *status, pid_t otherwise);

/* Calls `visit` for each entry of a folder that is named by a number. */
void each_numbered_entry(const char *folder, void (*visit)(void *context, pid_t number),
                         void *context);

/*
 * Opens a regular file as process `pid` sees it. Links cannot lead out of that process's root,
 * and a FIFO, device or file of /proc is never opened. Returns the descriptor, or -1.
 */
int open_in_process(pid_t pid, const char *path);

/* Opens `path` if it is a regular file. Returns the descriptor, or -1. */
int open_regular(const char *path);

/* The same, if no part of `path` is a symbolic link. */
int open_without_links(const char *path);

void close_if_open(int fd);

/* A path by which what is open can be opened again. */
struct short_text path_of_fd(int fd);
