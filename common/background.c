#include "common/background.h"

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
