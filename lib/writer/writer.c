/* SPDX-License-Identifier: Apache-2.0 */
/* Opening and closing a writer. */
#include "writer/writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "cuda_ipc/cuda_ipc.h"
#include "ring/build.h"
#include "ring/describe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_TIMEOUT_NS (30 * GW_SECOND)
#define OPTIONS_FILE "options.json"

static int read_config(const gw_writer_config *theirs, gw_writer_config *config,
                       struct gw_definition *definition)
{
    GW_TRY(gw_sized_read(config, sizeof *config, theirs, "config"));
    if (!config->definition)
        return gw_fail(GW_ERR_ARGUMENT, "config->definition is NULL");

    struct gw_definition_hints hints = { .max_grain_bytes = config->max_grain_bytes,
                                         .channels = config->channels };
    size_t bytes = config->definition_bytes ? config->definition_bytes : strlen(config->definition);
    return gw_definition_parse(config->definition, bytes, &hints, definition);
}

int gw_definition_check(const gw_writer_config *config, gw_flow_info *info)
{
    gw_flow_info described = { .head_index = GW_NO_INDEX, .oldest_index = GW_NO_INDEX };
    struct gw_definition definition;
    gw_writer_config ours;

    GW_TRY(GW_SIZED(info));
    GW_TRY(read_config(config, &ours, &definition));
    memcpy(described.id, definition.id, sizeof definition.id);
    memcpy(described.label, definition.label, sizeof described.label);
    described.format = definition.format;
    return gw_sized_write(info, &described, sizeof described, "info");
}

static int check_config(const gw_writer_config *config)
{
    GW_TRY(gw_check_flags(config->flags, GW_WRITER_LOSSLESS | GW_WRITER_KEEP));
    GW_TRY(
        gw_check_range("the kind of memory", config->memory, GW_MEMORY_DEFAULT, GW_MEMORY_DEVICE));
    GW_TRY(gw_check_gpu(config->gpu));
    GW_TRY(gw_check_range("the count of readers", config->readers, 0, GW_MAX_SEATS));
    if (config->mode && (config->mode > 0777 || !(config->mode & S_IRUSR)))
        return gw_fail(GW_ERR_ARGUMENT, "the mode %#o is not one that lets the owner read a file",
                       config->mode);
    if (config->memory == GW_MEMORY_DEVICE && (config->flags & GW_WRITER_KEEP))
        return gw_fail(GW_ERR_ARGUMENT,
                       "a device flow cannot be kept: its memory goes with its writer");
    return GW_OK;
}

static uint64_t length_from_history(const gw_domain *domain, const gw_format *format)
{
    char path[PATH_MAX];
    size_t bytes = 0;

    /* As in MXL, a file that is missing or unusable means the default. */
    snprintf(path, sizeof path, "%s/" OPTIONS_FILE, domain->path);
    char *text = gw_file_read(AT_FDCWD, path, GW_MAX_DEFINITION_BYTES, &bytes);
    uint64_t history_ns = gw_history_parse(text, bytes);
    free(text);
    return gw_history_ring(format, history_ns);
}

static int shape_ring(struct gw_ring *ring, const gw_writer_config *config,
                      const struct gw_definition *definition)
{
    uint64_t length = config->ring ? config->ring
                                   : length_from_history(&ring->place->domain, &definition->format);

    ring->format = definition->format;
    memcpy(ring->label, definition->label, sizeof ring->label);
    ring->memory = config->memory ? config->memory : GW_MEMORY_HOST;
    if (config->flags & GW_WRITER_KEEP)
        ring->flags |= GW_EXTENSION_KEEP;
    if (config->flags & GW_WRITER_LOSSLESS) {
        ring->flags |= GW_EXTENSION_LOSSLESS;
        ring->readers = config->readers ? config->readers : 1;
    }

    GW_TRY(gw_check_range(
        config->ring ? "the ring's length" : "the ring's length for the domain's history", length,
        2, gw_ring_is_audio(ring) ? GW_MAX_RING_SAMPLES : GW_MAX_RING_GRAINS));
    ring->length = (uint32_t)length;
    return gw_check_range("the ring's size in bytes", gw_ring_payload_bytes(ring), 1,
                          GW_MAX_RING_BYTES);
}

static int share_device_memory(gw_writer *writer, int directory)
{
    const struct gw_ring *ring = &writer->ring;
    struct gw_payload *payload = &writer->payload;
    struct stat data;
    int fd;

    if (fstat(ring->data_fd, &data) < 0)
        return gw_fail_errno(errno, "%s", gw_place_path(ring->place, GW_FILE_DATA).text);
    GW_TRY(
        gw_region_export(&payload->region, &writer->mover.gpu, gw_payload_device_bytes(ring), &fd));
    gw_payload_in_region(payload, GW_MEMORY_DEVICE, gw_payload_device_stride(ring));
    return gw_ipc_serve(directory, GW_FILE_SOCKET, data.st_mode, fd, payload->region.bytes,
                        &writer->server);
}

static int furnish(gw_writer *writer, struct gw_build *build,
                   const struct gw_definition *definition)
{
    struct gw_ring *ring = &writer->ring;

    GW_TRY(gw_build_files(build, definition, writer->mover.gpu.ordinal));
    if (ring->memory == GW_MEMORY_DEVICE)
        GW_TRY(share_device_memory(writer, build->own.directory));
    else
        gw_payload_in_host_ring(&writer->payload, ring, true);
    if (ring->memory == GW_MEMORY_PINNED)
        GW_TRY(gw_payload_pin(&writer->payload, &writer->mover.gpu));
    gw_commit_queue_open(writer);
    return gw_ring_is_lossless(ring) ? gw_gate_start(&writer->gate, ring) : GW_OK;
}

static void unfurnish(gw_writer *writer)
{
    gw_commit_queue_close(writer);
    gw_gate_stop(&writer->gate);
    gw_ipc_stop(writer->server);
    gw_region_free(&writer->payload.region);
    gw_ring_close(&writer->ring);
}

static void destroy(gw_writer *writer)
{
    gw_mover_close(&writer->mover);
    gw_domain_clear(&writer->place.domain);
    free(writer->slots);
    free(writer);
}

static int create(gw_writer *writer, const gw_writer_config *config,
                  const struct gw_definition *definition)
{
    struct gw_ring *ring = &writer->ring;
    struct gw_build build;

    GW_TRY(shape_ring(ring, config, definition));
    if (ring->memory != GW_MEMORY_HOST)
        GW_TRY(gw_mover_start(&writer->mover, 0));
    if (ring->memory == GW_MEMORY_DEVICE)
        memcpy(ring->gpu_uuid, writer->mover.gpu.uuid, sizeof ring->gpu_uuid);
    if (!gw_ring_is_audio(ring)) {
        writer->slots = calloc(ring->length, sizeof *writer->slots);
        if (!writer->slots)
            return gw_fail_memory();
    }

    int status = gw_build_begin(&build, ring, config->mode);
    if (status == GW_OK)
        status = furnish(writer, &build, definition);
    if (status == GW_OK)
        status = gw_build_install(&build);
    if (status < 0)
        unfurnish(writer); /* First: removing files takes descriptors, which may be what ran out. */
    gw_build_end(&build);
    return status;
}

int gw_writer_open(const gw_domain *domain, const gw_writer_config *config, gw_writer **writer)
{
    struct gw_definition definition;
    gw_writer_config ours;

    GW_TRY(GW_NOT_NULL(domain));
    GW_TRY(GW_NOT_NULL(writer));
    GW_TRY(read_config(config, &ours, &definition));
    GW_TRY(check_config(&ours));

    gw_writer *opened = calloc(1, sizeof *opened);
    if (!opened)
        return gw_fail_memory();
    opened->epoch = gw_fork_epoch();
    opened->token = gw_monotonic(); /* Unlike that of any other writer. */
    opened->timeout_ns = ours.patience_ns ? ours.patience_ns : (int64_t)DEFAULT_TIMEOUT_NS;
    memcpy(opened->place.id, definition.id, sizeof definition.id);
    opened->publisher.ring = &opened->ring;
    opened->mover.choice = ours.gpu;
    gw_ring_init(&opened->ring, &opened->place);

    int status = gw_domain_copy(&opened->place.domain, domain);
    if (status == GW_OK)
        status = create(opened, &ours, &definition);
    if (status < 0) {
        destroy(opened);
        return status;
    }
    gw_log(&domain->log, GW_LOG_INFO, "created flow %s: %s, a ring of %u in %s memory",
           definition.id, definition.format.media_type, opened->ring.length,
           gw_memory_name(opened->ring.memory));
    *writer = opened;
    return GW_OK;
}

void gw_writer_close(gw_writer *writer)
{
    if (!writer || GW_INHERITED(writer))
        return;

    /* A grain of which nothing was committed has not been heard of. */
    if (writer->slices > 0)
        gw_writer_abandon(writer);
    (void)gw_commit_drain(writer, GW_NEVER);
    gw_publish_end(&writer->publisher);
    if (!(writer->ring.flags & GW_EXTENSION_KEEP))
        gw_build_remove(&writer->ring);
    unfurnish(writer);
    destroy(writer);
}

int gw_writer_info(gw_writer *writer, gw_flow_info *info)
{
    GW_TRY(GW_USABLE(writer));
    return gw_ring_describe(&writer->ring, info);
}

int gw_writer_drain(gw_writer *writer, int64_t timeout_ns)
{
    uint64_t deadline = gw_deadline(timeout_ns);

    GW_TRY(GW_USABLE(writer));
    GW_TRY(gw_commit_drain(writer, deadline));
    if (!gw_ring_is_lossless(&writer->ring))
        return GW_OK;

    /* Readers cannot take a grain that is still being written. */
    uint64_t end = writer->is_open && writer->slices > 0 ? writer->index : writer->publisher.head;
    gw_publish_flush(&writer->publisher);
    return gw_gate_drain(&writer->gate, end, deadline);
}
