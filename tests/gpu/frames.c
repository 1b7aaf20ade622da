/* SPDX-License-Identifier: Apache-2.0 */
/* FFmpeg's 1080p v210 frames through all nine pairs of memories. $GRAINWAY_TEST_FRAMES may name a
 * file of raw frames, for a machine that has no FFmpeg; a short one is played in a loop. */
#include "gpu/support/flows.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define FRAME_BYTES 5529600

static const uint8_t *frames;
static uint64_t frames_in_file, frame_count;

static const char *frames_path(void)
{
    const char *given = getenv("GRAINWAY_TEST_FRAMES");
    if (given && *given)
        return given;
    require_program("ffmpeg");
    const char *path = scratch_path("frames.v210");
    struct program ffmpeg = program_run(
        ARGV("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=size=1920x1080:rate=25",
             "-frames:v", text("%" PRIu64, frame_count), "-c:v", "v210", "-f", "rawvideo", path));
    assert_that(ffmpeg.status == 0, "ffmpeg failed: %s", ffmpeg.err);
    return path;
}

static void map_frames(const char *path)
{
    struct stat file;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    assert_that(fd >= 0 && fstat(fd, &file) == 0, "%s: %m", path);
    frames_in_file = (uint64_t)file.st_size / FRAME_BYTES;
    assert_that(frames_in_file > 1 && file.st_size % FRAME_BYTES == 0,
                "%s is not two or more whole frames of 1080p v210", path);
    frames = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    assert_that(frames != MAP_FAILED, "%s: %m", path);
    close(fd);
}

static const uint8_t *frame_of(uint64_t index)
{
    return frames + (index - FIRST) % frames_in_file * FRAME_BYTES;
}

static void put_frames(void *argument)
{
    struct producer *producer = argument;
    for (uint64_t index = FIRST; index < FIRST + frame_count; index++) {
        gw_grain grain = { .struct_size = sizeof grain };
        assert_ok(gw_writer_begin(producer->writer, index, &grain));
        assert_ok(
            gw_writer_put(producer->writer, &grain, frame_of(index), FRAME_BYTES, grain.slices));
    }
}

/* A kernel compares the grain where it lies with a copy that never went through the library. */
static bool kernel_finds_frame(const gw_grain *grain)
{
    static void *reference;
    if (!reference)
        reference = buffer_new(BUFFER_DEVICE, FRAME_BYTES).device;
    assert_cuda(cuda.cuMemcpyAsync(gpu_address(reference), gpu_address(frame_of(grain->index)),
                                   FRAME_BYTES, gpu.stream));
    queue_check(gpu.stream, (struct place){ .device = grain->device_data },
                (struct byte_job){ .bytes = FRAME_BYTES, .reference = reference });
    return checks_passed(gpu.stream);
}

static void carry_frames(struct producer *producer, const struct path *path)
{
    producer_open(producer, (struct flow){ .memory = path->from,
                                           .width = 1920,
                                           .height = 1080,
                                           .ring = 3,
                                           .flags = GW_WRITER_LOSSLESS });
    gw_reader *reader = open_reader_in(path->to);
    ck_assert_uint_eq(reader_route(reader).route, path->route);
    peer_post(producer->peer, put_frames, producer);
    for (uint64_t index = FIRST; index < FIRST + frame_count; index++) {
        gw_grain grain = { .struct_size = sizeof grain };
        assert_ok(gw_reader_next(reader, PATIENCE, &grain));
        ck_assert_uint_eq(grain.index, index);
        ck_assert_uint_eq(grain.size, FRAME_BYTES);
        bool exact = path->to == GW_MEMORY_DEVICE
                         ? kernel_finds_frame(&grain)
                         : memcmp(grain.data, frame_of(index), FRAME_BYTES) == 0;
        assert_that(exact, "frame %" PRIu64 " differs", index - FIRST);
        assert_ok(gw_reader_release(reader, &grain));
    }
    peer_wait(producer->peer);
    gw_reader_close(reader);
}

TEST_WITH(ffmpeg_frames_arrive_exact_for_all_nine_pairs, .seconds = 300)
{
    frame_count = gpu_count(5, 120, 120);
    map_frames(frames_path());
    for_each_path(ONE_GPU, carry_frames);
    note("%" PRIu64 " frames for each pair, from a file of %" PRIu64, frame_count, frames_in_file);
}
