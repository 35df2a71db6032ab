/* Who runs the recorder, and whether that is enough. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Fails, naming what is missing, unless this process may load tracing programs. */
int privileges_require(void);

/* The user who ran sudo. False if the recorder was not started that way. */
bool privileges_sudo_user(uid_t *uid, gid_t *gid);

/* The name and home folder of a user in /etc/passwd, to be freed. A static binary has no NSS. */
bool privileges_find_user(uid_t uid, char **name, char **home);

/* Makes this process the user who ran sudo, for good. Does nothing without sudo. */
int privileges_drop(void);
