/* SPDX-License-Identifier: Apache-2.0 */
/* Audio between the library's order, channel after channel, and the interleaved order of files. */
#include "samples.h"

#include <string.h>
#include <sys/param.h>

uint64_t samples_per_window(const gw_flow_info *info)
{
    uint64_t in_10_ms = gw_index_at(info->format.rate, 10000000);

    return MAX(MIN(in_10_ms, info->ring / 2), 1);
}

static void transpose(const char *from, uint64_t rows, uint64_t columns, size_t bytes, char *to)
{
    for (uint64_t row = 0; row < rows; row++)
        for (uint64_t column = 0; column < columns; column++, from += bytes)
            memcpy(to + (column * rows + row) * bytes, from, bytes);
}

void samples_interleave(const gw_format *format, uint64_t count, const void *planar,
                        void *interleaved)
{
    transpose(planar, format->channels, count, format->sample_bytes, interleaved);
}

void samples_deinterleave(const gw_format *format, uint64_t count, const void *interleaved,
                          void *planar)
{
    transpose(interleaved, count, format->channels, format->sample_bytes, planar);
}
