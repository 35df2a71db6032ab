#include "common/background.h"

#include "common/alloc.h"
#include "common/error.h"

void background_start(struct background *background, void *(*work)(void *context), void *context)
{
    background->is_running = pthread_create(&background->thread, NULL, work, context) == 0;
    if (!background->is_running)
        work(context);
}

void background_wait(struct background *background)
{
    if (background->is_running)
        pthread_join(background->thread, NULL);
    background->is_running = false;
}

static void *run_errand(void *context)
{
    struct errand *errand = context;
    if ((errand->status = errand->work(errand->context)) < 0)
        errand->message = xstrdup(error_message());
    return NULL;
}

void errand_start(struct errand *errand, bool is_apart, int (*work)(void *context), void *context)
{
    *errand = (struct errand){.work = work, .context = context};
    if (is_apart)
        background_start(&errand->background, run_errand, errand);
    else
        run_errand(errand);
}

int errand_end(struct errand *errand, int error)
{
    background_wait(&errand->background);
    if (!error && (error = errand->status) < 0)
        error_set("%s", errand->message);
    free(errand->message);
    *errand = (struct errand){0};
    return error;
}
