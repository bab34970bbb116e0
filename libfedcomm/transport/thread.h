#ifndef TRANSPORT_THREAD_H
#define TRANSPORT_THREAD_H

#include <pthread.h>

/* pthread_create, for a thread that takes none of the application's signals. */
int thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

#endif
