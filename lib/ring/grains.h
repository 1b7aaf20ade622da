/* SPDX-License-Identifier: Apache-2.0 */
/* The reader's half of the protocol for grains. No function makes a system call, or records a
 * message. */
#ifndef GW_RING_GRAINS_H
#define GW_RING_GRAINS_H

#include "ring/ring.h"

struct gw_grain_view {
    const struct gw_slot *slot;
    uint32_t number; /* Of the slot. */
    uint32_t slices; /* Committed; may be 0. */
    uint64_t size;
    uint64_t commit_time;
    uint64_t origin_time;
};

/* GW_OK if the grain is begun and sound; else GW_ERR_TIMEOUT (it may yet come), GW_ERR_MISSING,
 * GW_ERR_TOO_LATE or GW_ERR_INVALID_GRAIN. */
int gw_ring_look(const struct gw_ring *ring, uint64_t index, struct gw_grain_view *view);

/* The second check, after the payload was used: GW_OK, GW_ERR_OVERWRITTEN or GW_ERR_INVALID_GRAIN.
 */
int gw_ring_check_grain(const struct gw_ring *ring, const struct gw_slot *slot, uint64_t index);

/* Searches among the grains from @p from on, which give GW_NO_INDEX if there is none: the oldest
 * in any state, and the oldest and the newest that are sound and have @p slices. */
uint64_t gw_ring_following(const struct gw_ring *ring, uint64_t from);
uint64_t gw_ring_oldest_grain(const struct gw_ring *ring, uint64_t from, uint32_t slices);
uint64_t gw_ring_newest_grain(const struct gw_ring *ring, uint64_t from, uint32_t slices);

/* Whether the writer has overwritten that grain or a later one, as opposed to skipping it. */
bool gw_ring_has_lapped(const struct gw_ring *ring, uint64_t index);

#endif
