#include "analyze/progress.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/units.h"

#define QUIET_NS (300 * MILLISECOND)
#define REDRAW_NS (100 * MILLISECOND)
#define ERASE_REST "\033[K"

struct progress progress_start(void)
{
    const char *terminal = getenv("TERM");
    bool dumb = terminal && strcmp(terminal, "dumb") == 0;
    return (struct progress){.next_ns = monotonic_ns() + QUIET_NS,
                             .enabled = isatty(STDERR_FILENO) && !dumb};
}

void progress_show(struct progress *progress, const char *what, double done)
{
    static const char bar[] = "##############################";
    if (!progress->enabled || monotonic_ns() < progress->next_ns)
        return;
    int width = (int)strlen(bar), percent = (int)(100 * MIN_OF(done, 1));
    fprintf(stderr, "\r[%-*.*s] %3d%% %s" ERASE_REST, width, width * percent / 100, bar, percent,
            what);
    progress->next_ns = monotonic_ns() + REDRAW_NS;
    progress->drawn = true;
}

void progress_end(struct progress *progress)
{
    if (progress->drawn)
        fputs("\r" ERASE_REST, stderr);
    progress->drawn = false;
}
