/* SPDX-License-Identifier: Apache-2.0 */
/* The one loop in which a reader waits, whatever for. */
#include "base/arith.h"
#include "base/futex.h"
#include "reader/reader.h"

#include <errno.h>

#define SPINS 256 /* Between two looks at the clock. */

struct waiter {
    gw_reader *reader;
    struct gw_source *source; /* NULL to follow the reader's. */
    gw_attempt_fn *attempt;
    void *request;
    uint64_t deadline;
    uint64_t nap; /* Between two looks for a flow; it grows. */
};

void gw_reader_interrupt(gw_reader *reader)
{
    if (!reader)
        return;

    /* A reader that is just falling asleep misses the wake-up, and finds the flag at its next
     * probe. Other sleepers on the ring's word look, and sleep again. */
    int saved = errno;
    reader->interrupted = 1;
    const _Atomic uint32_t *word = reader->asleep_on;
    if (word)
        gw_futex_wake(word);
    errno = saved;
}

static void sleep_on(gw_reader *reader, const _Atomic uint32_t *word, uint32_t seen, uint64_t ns)
{
    reader->asleep_on = word;
    if (!reader->interrupted)
        gw_futex_wait(word, seen, ns);
    GW_STORE(reader->asleep_on, NULL, relaxed);
}

static int spin(const struct waiter *waiter)
{
    for (int i = 0; i < SPINS; i++) {
        int status = waiter->attempt(waiter->reader, waiter->request);
        if (status != GW_ERR_TIMEOUT)
            return status;
        gw_cpu_relax();
    }
    return GW_ERR_TIMEOUT;
}

static int tell_gone(gw_reader *reader)
{
    int gone = reader->source->gone;

    reader->told = true;
    reader->expecting = false;
    return gw_fail(gone, gone == GW_ERR_ENDED ? "flow %s has ended" : "the writer of flow %s died",
                   reader->place.id);
}

/* Pass some time, in the way that suits. GW_ERR_TIMEOUT unless spinning met the request. */
static int pause_for(struct waiter *waiter, struct gw_source *source, uint32_t seen, uint64_t now)
{
    gw_reader *reader = waiter->reader;
    uint64_t left = waiter->deadline - now;

    if (!source || source->gone) {
        sleep_on(reader, &reader->interrupted, 0, gw_min(waiter->nap, left));
        waiter->nap = gw_min(waiter->nap + waiter->nap / 4, GW_PROBE_NS);
        return GW_ERR_TIMEOUT;
    }

    if (reader->config.flags & GW_READER_SPIN)
        return spin(waiter);

    uint64_t limit = gw_ring_sleep_limit(&source->ring, &source->pulse, now);
    sleep_on(reader, &source->ring.mxl->sync, seen, gw_min(limit, left));
    return GW_ERR_TIMEOUT;
}

int gw_reader_wait_slowly(gw_reader *reader, struct gw_source *source, gw_attempt_fn *attempt,
                          void *request, int64_t timeout_ns)
{
    struct waiter waiter = { reader, source, attempt, request, gw_deadline(timeout_ns), GW_MS };
    int status = GW_ERR_TIMEOUT;

    while (status == GW_ERR_TIMEOUT) {
        uint32_t seen = 0;

        /* Both before the attempt, so that news which it misses is not missed by the sleep. */
        gw_notifier_clear(reader);
        gw_holds_reap(reader);
        if (!waiter.source) {
            GW_TRY(gw_source_follow(reader));
            source = reader->source;
        }
        if (source && !source->retired) {
            seen = GW_LOAD(source->ring.mxl->sync, acquire);
            status = attempt(reader, request);
            if (status != GW_ERR_TIMEOUT)
                break;
            if (source->gone && !reader->told)
                return tell_gone(reader);
            if (!waiter.source)
                gw_source_retire(reader);
        }

        /* A writer that is gone may have committed just before, so there is one more attempt. */
        uint64_t now = gw_monotonic();
        if (source && !source->gone && gw_source_is_gone(reader, source, now))
            continue;
        if (reader->interrupted && atomic_exchange(&reader->interrupted, 0))
            return gw_outcome(GW_ERR_INTERRUPTED);
        if (now >= waiter.deadline) /* With no flow, the message says why there is none. */
            return source ? gw_outcome(GW_ERR_TIMEOUT) : GW_ERR_TIMEOUT;
        status = pause_for(&waiter, source, seen, now);
    }
    return status;
}
