/* SPDX-License-Identifier: Apache-2.0 */
/* The library's own threads. */
#ifndef GW_BASE_THREAD_H
#define GW_BASE_THREAD_H

#include <pthread.h>

/* The thread takes none of the application's signals. @p name has at most 15 characters. */
int gw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

#endif
