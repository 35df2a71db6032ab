#include "record/top/terminal.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/console.h"

/* The alternate screen, with no cursor and no wrapping. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

static struct termios saved;
static bool is_entered, has_keys;

bool terminal_enter(void)
{
    if (!console_can_redraw(STDOUT_FILENO))
        return false;
    /* A job in the background would be stopped for touching the keyboard. */
    has_keys = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &saved) == 0;
    if (has_keys) {
        struct termios keys = saved;
        keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        keys.c_cc[VMIN] = keys.c_cc[VTIME] = 0;
        /* These would leave the screen taken over, and Ctrl-Z the probes in. */
        keys.c_cc[VSUSP] = keys.c_cc[VQUIT] = _POSIX_VDISABLE;
        has_keys = tcsetattr(STDIN_FILENO, TCSANOW, &keys) == 0;
    }
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
    atexit(terminal_leave);
    fputs(ENTER, stdout);
    return is_entered = true;
}

void terminal_leave(void)
{
    if (!is_entered)
        return;
    is_entered = false;
    fputs(LEAVE, stdout);
    fflush(stdout);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
}

struct terminal_size terminal_size(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct terminal_size){size.ws_col ? size.ws_col : 80, size.ws_row ? size.ws_row : 24};
}

bool terminal_wants_to_quit(void)
{
    char keys[64];
    ssize_t count = has_keys ? read(STDIN_FILENO, keys, sizeof keys) : 0;
    return count > 0 && (memchr(keys, 'q', (size_t)count) || memchr(keys, 'Q', (size_t)count));
}
