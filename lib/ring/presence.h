/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a ring has a writer, and what it has been doing. Needs read access only. */
#ifndef GW_RING_PRESENCE_H
#define GW_RING_PRESENCE_H

#include "base/clock.h"
#include "ring/ring.h"

/* Whether a Grainway writer holds the owner's lock on this `data`. Takes no lock. */
bool gw_ring_is_owned(int data_fd);

/* Whether an MXL writer has joined what we left behind, and committed: the extension is stale. */
bool gw_ring_was_taken_over(const struct gw_ring *ring);

/* Whether the writer has said that it is done. No system call. */
static inline bool gw_ring_has_ended(const struct gw_ring *ring)
{
    return ring->extension && GW_LOAD(ring->extension->ended, acquire);
}

/* Whether it closed the flow, and wanted it to stay. */
static inline bool gw_ring_is_kept(const struct gw_ring *ring)
{
    return (ring->flags & GW_EXTENSION_KEEP) && gw_ring_has_ended(ring);
}

/* Changes with every commit, even of an MXL writer that wakes nobody. */
static inline uint64_t gw_ring_activity(const struct gw_ring *ring)
{
    return GW_LOAD(ring->mxl->sync, acquire) + (GW_LOAD(ring->mxl->head, acquire) << 32);
}

/* GW_OK, GW_ERR_ENDED or GW_ERR_WRITER_DIED; records no message. */
int gw_ring_probe(const struct gw_ring *ring);

/* Whether the flow's name leads to nothing by now. */
bool gw_ring_is_removed(const struct gw_ring *ring);

/* Whether a ring whose writer went, at that activity, has been followed by another writer. */
bool gw_ring_has_successor(const struct gw_ring *ring, uint64_t last_activity);

/* A death wakes nobody, so sleepers come up this often and probe: seldom enough for an idle reader
 * to take under 0.1% of a core, and often enough for it to know within 100 ms. */
#define GW_PROBE_NS (80 * GW_MS)

static inline bool gw_ring_probe_is_due(const struct gw_ring *ring, uint64_t probed_at,
                                        uint64_t now)
{
    /* Early, so that a sleep of the whole period always ends in a probe. */
    return now - probed_at >= GW_PROBE_NS / 2 || gw_ring_has_ended(ring);
}

struct gw_pulse {
    uint64_t activity;
    uint64_t changed_at;
};

/* How long a reader may sleep on the ring's futex before it has to look again. */
uint64_t gw_ring_sleep_limit(const struct gw_ring *ring, struct gw_pulse *pulse, uint64_t now);

gw_flow_state gw_ring_state(const struct gw_ring *ring);

#endif
