/* SPDX-License-Identifier: Apache-2.0 */
/* Audio between the library's order, channel after channel, and the interleaved order of files. */
#ifndef CLI_SAMPLES_H
#define CLI_SAMPLES_H

#include <grainway/domain.h>

/* The samples that are handled at a time: 10 ms of them, if the ring allows. */
uint64_t samples_per_window(const gw_flow_info *info);

void samples_interleave(const gw_format *format, uint64_t count, const void *planar,
                        void *interleaved);
void samples_deinterleave(const gw_format *format, uint64_t count, const void *interleaved,
                          void *planar);

#endif
