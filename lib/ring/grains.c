/* SPDX-License-Identifier: Apache-2.0 */
/* The reader's half of the protocol for grains. */
#include "ring/grains.h"

#include "base/arith.h"

static int look_at_ours(const struct gw_ring *ring, uint64_t index, struct gw_grain_view *view)
{
    const struct gw_slot *slot = view->slot;
    const uint64_t wanted = gw_mark_of(index);
    uint64_t mark = GW_LOAD(slot->mark, acquire);

    if (mark < wanted) {
        bool passed = GW_LOAD(ring->extension->begun, acquire) > index;
        mark = GW_LOAD(slot->mark, acquire);
        if (mark < wanted)
            return passed ? GW_ERR_MISSING : GW_ERR_TIMEOUT;
    }

    /* Pairs with gw_publish_slices(): those slices, and the fields below, are complete. */
    uint32_t slices = GW_LOAD(slot->valid_slices, acquire);
    bool invalid = GW_LOAD(slot->invalid, relaxed);
    view->size = GW_LOAD(slot->size, relaxed);
    view->commit_time = GW_LOAD(slot->commit_time, relaxed);
    view->origin_time = GW_LOAD(slot->origin_time, relaxed);
    atomic_thread_fence(memory_order_acquire);
    if (GW_LOAD(slot->mark, relaxed) != wanted)
        return GW_ERR_TOO_LATE;

    bool may_vary = ring->format.flags & GW_FORMAT_VARIABLE;
    bool size_fits =
        may_vary ? view->size <= ring->format.grain_bytes : view->size == ring->format.grain_bytes;
    if (invalid || slices > ring->format.slices || (slices > 0 && !size_fits))
        return GW_ERR_INVALID_GRAIN;
    view->slices = slices;
    return GW_OK;
}

/* MXL leaves the last lap's slice count in a slot until its first commit, which also moves the
 * head. So the head is all that tells a grain from a slot that is merely open. */
static int look_at_mxl(const struct gw_ring *ring, uint64_t index, struct gw_grain_view *view)
{
    const struct gw_mxl_grain *grain = &view->slot->mxl;
    uint64_t head = gw_ring_head(ring);

    if (index >= head)
        return GW_ERR_TIMEOUT;

    uint32_t slices = GW_LOAD(grain->valid_slices, acquire);
    bool invalid = GW_LOAD(grain->flags, acquire) & GW_MXL_INVALID;
    uint64_t found = GW_LOAD(grain->index, acquire);
    if (found > index || head - index > ring->length)
        return GW_ERR_TOO_LATE;
    if (found < index || (index == 0 && head > 1 && slices == 0 && !invalid))
        return GW_ERR_MISSING;
    if (invalid || slices > ring->format.slices ||
        (slices < ring->format.slices && index + 1 < head))
        return GW_ERR_INVALID_GRAIN;
    view->slices = slices;
    view->size = ring->format.grain_bytes;
    return GW_OK;
}

int gw_ring_look(const struct gw_ring *ring, uint64_t index, struct gw_grain_view *view)
{
    uint32_t number = (uint32_t)(index % ring->length);

    *view = (struct gw_grain_view){ .slot = gw_ring_slot_at(ring, number), .number = number };
    return ring->extension ? look_at_ours(ring, index, view) : look_at_mxl(ring, index, view);
}

int gw_ring_check_grain(const struct gw_ring *ring, const struct gw_slot *slot, uint64_t index)
{
    /* Pairs with the fence in gw_announce_grain(): if a changed byte was read, the mark shows it.
     */
    atomic_thread_fence(memory_order_acquire);
    bool invalid = ring->extension ? GW_LOAD(slot->invalid, acquire)
                                   : GW_LOAD(slot->mxl.flags, acquire) & GW_MXL_INVALID;

    /* MXL's index counts in our flows too: an MXL writer may take over once ours is gone. */
    if (GW_LOAD(slot->mxl.index, relaxed) != index ||
        (ring->extension && GW_LOAD(slot->mark, relaxed) != gw_mark_of(index)))
        return GW_ERR_OVERWRITTEN;
    return invalid ? GW_ERR_INVALID_GRAIN : GW_OK;
}

enum {
    ANY_STATE = -1
};

static bool qualifies(const struct gw_ring *ring, uint64_t index, int64_t slices)
{
    struct gw_grain_view view;
    int status = gw_ring_look(ring, index, &view);

    if (slices == ANY_STATE)
        return status == GW_OK || status == GW_ERR_INVALID_GRAIN;
    return status == GW_OK && view.slices >= slices;
}

static uint64_t search(const struct gw_ring *ring, uint64_t from, int64_t slices, bool newest)
{
    /* Grains begun during the search are left out, or one might be found ahead of an earlier. */
    uint64_t end = ring->extension ? GW_LOAD(ring->extension->begun, acquire) : gw_ring_head(ring);
    uint64_t best = GW_NO_INDEX;

    end = gw_min(end, GW_MAX_INDEX + 1);
    for (uint64_t step = 0; step < gw_min(ring->length, gw_less(end, from)); step++) {
        const struct gw_slot *slot = gw_ring_slot(ring, end - 1 - step);
        uint64_t index = ring->extension ? gw_index_of_mark(GW_LOAD(slot->mark, acquire))
                                         : GW_LOAD(slot->mxl.index, acquire);
        bool better = best == GW_NO_INDEX || (newest ? index > best : index < best);

        if (index >= from && index < end && better && qualifies(ring, index, slices))
            best = index;
        if (newest && best == end - 1 - step)
            break;
    }
    return best;
}

uint64_t gw_ring_following(const struct gw_ring *ring, uint64_t from)
{
    return search(ring, from, ANY_STATE, false);
}

uint64_t gw_ring_oldest_grain(const struct gw_ring *ring, uint64_t from, uint32_t slices)
{
    return search(ring, from, slices, false);
}

uint64_t gw_ring_newest_grain(const struct gw_ring *ring, uint64_t from, uint32_t slices)
{
    return search(ring, from, slices, true);
}

bool gw_ring_has_lapped(const struct gw_ring *ring, uint64_t index)
{
    if (ring->extension)
        return GW_LOAD(ring->extension->evicted, relaxed) > index;
    return gw_ring_head(ring) >= index + ring->length;
}
