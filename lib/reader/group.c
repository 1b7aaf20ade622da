/* SPDX-License-Identifier: Apache-2.0 */
/* Waiting for one stretch of time in several flows. */
#include "base/arith.h"
#include "reader/reader.h"
#include "ring/grains.h"
#include "ring/samples.h"

struct stretch {
    uint64_t start_ns;
    uint64_t end_ns;
};

static int has_grain(const gw_reader *reader, uint64_t index)
{
    struct gw_grain_view view;

    GW_TRY(gw_ring_look(&reader->source->ring, index, &view));
    if (view.slices >= gw_reader_slices(reader))
        return GW_OK;
    return view.slices > 0 && reader->source->gone ? GW_ERR_INVALID_GRAIN : GW_ERR_TIMEOUT;
}

static int has_sample(const gw_reader *reader, uint64_t index)
{
    uint64_t missing;

    return gw_ring_look_at_samples(&reader->source->ring, index, 1,
                                   reader->config.flags & GW_READER_SILENT_GAPS, &missing);
}

static int attempt(gw_reader *reader, void *argument)
{
    const struct stretch *stretch = argument;
    const struct gw_ring *ring = &reader->source->ring;
    uint64_t first = gw_index_at(ring->format.rate, stretch->start_ns);
    uint64_t last = gw_max(first, gw_less(gw_index_at(ring->format.rate, stretch->end_ns), 1));

    GW_TRY(gw_check_range("the index at that time", last, 0, GW_MAX_INDEX));
    int status = gw_ring_is_audio(ring) ? has_sample(reader, last) : has_grain(reader, last);
    return gw_source_answer(reader, status, last + 1);
}

static int wait_for_member(gw_reader *reader, struct stretch *stretch, uint64_t deadline)
{
    GW_TRY(GW_USABLE(reader));
    int status = gw_reader_wait(reader, attempt, stretch, gw_time_left(deadline));
    return status < 0 ? gw_fail(status, "flow %s: %s", reader->place.id, gw_error_message())
                      : GW_OK;
}

int gw_group_wait(gw_reader *const *readers, size_t count, uint64_t start_ns, uint64_t end_ns,
                  int64_t timeout_ns, size_t *culprit)
{
    struct stretch stretch = { start_ns, end_ns };
    uint64_t deadline = gw_deadline(timeout_ns);

    GW_TRY(GW_NOT_NULL(readers));
    GW_TRY(gw_check_range("the end of the stretch", end_ns, start_ns, GW_NO_INDEX - 1));

    /* One after another takes no longer than the latest of them does. */
    for (size_t i = 0; i < count; i++) {
        int status = wait_for_member(readers[i], &stretch, deadline);
        if (status < 0) {
            if (culprit)
                *culprit = i;
            return status;
        }
    }
    return GW_OK;
}
