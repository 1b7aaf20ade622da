/* SPDX-License-Identifier: Apache-2.0 */
/* What a reader holds, and the verdict when it lets go. */
#include "base/arith.h"
#include "memory/stream.h"
#include "reader/reader.h"
#include "ring/grains.h"
#include "ring/samples.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#define TOUCH_NS (500 * GW_MS)

int gw_holds_open(gw_reader *reader)
{
    uint32_t count = reader->config.max_held;

    reader->holds = calloc(count, sizeof *reader->holds);
    if (!reader->holds)
        return gw_fail_memory();
    while (count-- > 0) {
        reader->holds[count].number = count;
        reader->holds[count].next_free = reader->free;
        reader->free = &reader->holds[count];
    }
    return GW_OK;
}

static void let_go(gw_reader *reader, struct gw_hold *hold)
{
    struct gw_source *source = hold->source;

    if (source->seat.number)
        gw_cursor_unpin(reader, hold);
    hold->source = NULL;
    hold->token = 0;
    hold->next_free = reader->free;
    reader->free = hold;
    source->holds--;
    if (source != reader->source)
        gw_source_drop(reader, source);
}

void gw_holds_close(gw_reader *reader)
{
    gw_completions_close(reader->queue.completions);
    for (uint32_t i = 0; reader->holds && i < reader->config.max_held; i++) {
        if (reader->holds[i].source)
            let_go(reader, &reader->holds[i]);
    }
    free(reader->queue.releases);
    free(reader->holds);
}

/* MXL's tools show when a flow was last read, which its writer learns from this file. The flow's
 * own time serves as the clock, which costs nothing to read. */
static void touch_access(struct gw_source *source, uint64_t time)
{
    if (time < source->touched_at + TOUCH_NS)
        return;
    source->touched_at = time;
    utimensat(AT_FDCWD, gw_place_path(source->ring.place, GW_FILE_ACCESS).text, NULL,
              AT_SYMLINK_NOFOLLOW);
}

static void finish(gw_reader *reader, struct gw_hold *hold, int verdict)
{
    if (verdict == GW_ERR_OVERWRITTEN)
        reader->stats.overwritten += hold->count;
    else if (verdict == GW_ERR_INVALID_GRAIN)
        reader->stats.invalid += hold->count;
    touch_access(hold->source, hold->commit_time);
    let_go(reader, hold);
}

void gw_holds_reap(gw_reader *reader)
{
    struct gw_release_queue *queue = &reader->queue;

    for (uint64_t done = gw_completions_done(queue->completions); queue->reaped < done;
         queue->reaped++) {
        const struct gw_release *release = &queue->releases[queue->reaped % GW_COMPLETIONS];
        finish(reader, release->hold, release->verdict);
    }
}

static int wait_for_a_hold(gw_reader *reader, int64_t *timeout_ns)
{
    struct gw_release_queue *queue = &reader->queue;
    uint64_t deadline = gw_deadline(*timeout_ns);

    if (queue->reaped == gw_completions_pushed(queue->completions))
        return gw_fail(GW_ERR_HOLD_LIMIT, "the reader holds %u already, which is its max_held",
                       reader->config.max_held);

    /* In steps, so that an interruption is seen. */
    gw_notifier_clear(reader);
    while (!gw_completions_wait(queue->completions, queue->reaped + 1,
                                gw_min(deadline, gw_deadline(GW_PROBE_NS)))) {
        if (atomic_exchange(&reader->interrupted, 0))
            return gw_outcome(GW_ERR_INTERRUPTED);
        if (gw_time_left(deadline) == 0)
            return gw_outcome(GW_ERR_TIMEOUT);
    }
    gw_holds_reap(reader);
    *timeout_ns = gw_time_left(deadline);
    return GW_OK;
}

int gw_hold_reserve(gw_reader *reader, int64_t *timeout_ns)
{
    if (reader->queue.completions)
        gw_holds_reap(reader);
    if (reader->spare)
        return GW_OK;
    if (!reader->free)
        GW_TRY(wait_for_a_hold(reader, timeout_ns));
    reader->spare = reader->free;
    reader->free = reader->spare->next_free;
    reader->spare->index = GW_NO_INDEX;
    return GW_OK;
}

struct gw_hold *gw_hold_deliver(gw_reader *reader, uint64_t index, uint64_t count, uint64_t *lost)
{
    struct gw_hold *hold = reader->spare;

    reader->spare = NULL;
    hold->source = reader->source;
    hold->source->holds++;
    hold->token = ++reader->serial * GW_MAX_HELD + hold->number;
    hold->index = index;
    hold->count = count;
    hold->spoiled = GW_OK;
    reader->stats.delivered += count;
    *lost = reader->cursor.lost;
    reader->cursor = (struct gw_cursor){ .mode = GW_AT_INDEX, .index = index + count };
    if (hold->source->seat.number)
        gw_cursor_pin(reader, hold);
    return hold;
}

int gw_hold_find(gw_reader *reader, uint64_t token, uint64_t index, bool audio,
                 struct gw_hold **hold)
{
    struct gw_hold *found =
        token % GW_MAX_HELD < reader->config.max_held ? &reader->holds[token % GW_MAX_HELD] : NULL;

    if (!found || token == 0 || found->token != token || found->index != index ||
        gw_ring_is_audio(&found->source->ring) != audio)
        return gw_fail(GW_ERR_STATE, "this reader does not hold %s %ju",
                       audio ? "a window at sample" : "grain", (uintmax_t)index);
    *hold = found;
    return GW_OK;
}

int gw_hold_check(const struct gw_hold *hold)
{
    const struct gw_ring *ring = &hold->source->ring;
    bool is_a_copy = gw_source_copies(hold->source);

    if (hold->spoiled)
        return hold->spoiled;
    if (gw_ring_is_audio(ring))
        return is_a_copy ? GW_OK : gw_ring_check_samples(ring, hold->index, hold->count);

    /* A copy was checked when it was made; only its writer can still disown it. */
    int status = gw_ring_check_grain(ring, hold->slot, hold->index);
    return is_a_copy && status == GW_ERR_OVERWRITTEN ? GW_OK : status;
}

int gw_hold_copy_out(gw_reader *reader, const struct gw_hold *hold, const struct gw_plan *plan,
                     size_t bytes)
{
    struct gw_routing *route = &hold->source->route;

    if (bytes < hold->size)
        return gw_fail(GW_ERR_SIZE, "the buffer has %zu bytes, and %ju are needed", bytes,
                       (uintmax_t)hold->size);
    GW_TRY(gw_mover_copy(&reader->mover,
                         gw_source_copies(hold->source) ? &route->copies : &route->ring,
                         GW_OUT_OF_PAYLOAD, plan));
    int verdict = gw_hold_check(hold);
    return verdict < 0 ? gw_outcome(verdict) : GW_OK;
}

int gw_hold_release(gw_reader *reader, struct gw_hold *hold)
{
    int verdict = gw_hold_check(hold);

    finish(reader, hold, verdict);
    return verdict < 0 ? gw_outcome(verdict) : GW_OK;
}

/* The check is made as soon as the stream is done. Any later, and a good grain might be called
 * overwritten. The rest is left to the reader's own thread. */
static void judge(void *owner, uint64_t number, int status)
{
    gw_reader *reader = owner;
    struct gw_release *release = &reader->queue.releases[number % GW_COMPLETIONS];

    if (status < 0)
        gw_log(&reader->place.domain.log, GW_LOG_ERROR, "reading flow %s: %s", reader->place.id,
               gw_error_message());
    if (release->verdict == GW_OK)
        release->verdict = status < 0 ? GW_ERR_GPU : gw_hold_check(release->hold);
    gw_cursor_unpin(reader, release->hold);
}

static void announce(void *owner)
{
    gw_notifier_raise(owner);
}

static int prepare_queue(gw_reader *reader, void *stream)
{
    struct gw_release_queue *queue = &reader->queue;
    uint64_t stream_id;

    GW_TRY(gw_mover_start(&reader->mover, 0));
    if (gw_stream_identify(&reader->mover.gpu, stream, &stream_id) == GW_ERR_ARGUMENT)
        return GW_ERR_ARGUMENT;
    if (queue->completions)
        return GW_OK;
    if (!queue->releases)
        queue->releases = calloc(GW_COMPLETIONS, sizeof *queue->releases);
    if (!queue->releases)
        return gw_fail_memory();
    return gw_completions_open(&reader->mover.gpu, judge, announce, reader, &queue->completions);
}

int gw_hold_release_after(gw_reader *reader, struct gw_hold *hold, void *stream, uint64_t *ticket)
{
    struct gw_release_queue *queue = &reader->queue;

    GW_TRY(prepare_queue(reader, stream));
    uint64_t number = gw_completions_reserve(queue->completions);
    struct gw_release *release = &queue->releases[number % GW_COMPLETIONS];

    *release = (struct gw_release){ .hold = hold };
    hold->token = 0;
    if (gw_completions_push_after(queue->completions, stream) < 0) {
        release->verdict = GW_ERR_GPU;
        gw_completions_push(queue->completions);
    }
    if (ticket)
        *ticket = number + 1;
    return GW_OK;
}

int gw_reader_verdict(gw_reader *reader, uint64_t ticket, int64_t timeout_ns)
{
    GW_TRY(GW_USABLE(reader));
    struct gw_release_queue *queue = &reader->queue;
    uint64_t issued = gw_completions_pushed(queue->completions);
    if (ticket == 0 || ticket > issued || issued - ticket >= GW_COMPLETIONS)
        return gw_fail(GW_ERR_ARGUMENT, "%ju is not one of this reader's last %u tickets",
                       (uintmax_t)ticket, GW_COMPLETIONS);

    if (!gw_completions_wait(queue->completions, ticket, gw_deadline(timeout_ns)))
        return gw_outcome(GW_ERR_TIMEOUT);
    gw_holds_reap(reader);
    int verdict = queue->releases[(ticket - 1) % GW_COMPLETIONS].verdict;
    if (verdict == GW_ERR_GPU)
        return gw_fail(verdict, "the stream that read from flow %s has failed", reader->place.id);
    return verdict < 0 ? gw_outcome(verdict) : GW_OK;
}
