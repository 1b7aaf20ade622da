/* SPDX-License-Identifier: Apache-2.0 */
/* The library's own threads. */
#include "base/thread.h"

#include "base/error.h"

#include <signal.h>

int gw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t all, callers;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error)
        return gw_fail_errno(error, "starting the thread %s", name);
    pthread_setname_np(*thread, name);
    return GW_OK;
}
