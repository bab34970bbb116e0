#include "cli/sim/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_AFTER 0.3
#define REDRAW_AFTER 0.1

progress_bar progress_start(size_t total)
{
    return (progress_bar){
        .total = total, .started = clock_now(), .has_terminal = isatty(STDERR_FILENO)};
}

void progress_show(void *bar, double share)
{
    static const char full[] = "##############################";
    const int width = (int)sizeof full - 1;
    progress_bar *b = bar;
    double now = b->has_terminal ? clock_now() : b->started;
    if (now - b->started < FIRST_AFTER || (b->is_shown && now - b->drawn < REDRAW_AFTER))
        return;
    double done = ((double)b->done + share) / (double)b->total;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%, %zu of %zu done\033[K", width, (int)(done * width), full,
            100 * done, b->done, b->total);
    b->drawn = now;
    b->is_shown = true;
}

void progress_hide(progress_bar *bar)
{
    if (bar->is_shown)
        fputs("\r\033[K", stderr);
    bar->is_shown = false;
}
