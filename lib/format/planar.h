/* SPDX-License-Identifier: Apache-2.0 */
/* Planar video: between a definition's components and FFmpeg's pixel formats. */
#ifndef GW_FORMAT_PLANAR_H
#define GW_FORMAT_PLANAR_H

#include <grainway/format.h>
#include <stdbool.h>

struct gw_component {
    char name[16];
    uint32_t width;
    uint32_t height; /* In a frame. */
    uint32_t bit_depth;
};

struct gw_components {
    uint32_t count;
    struct gw_component at[GW_MAX_PLANES];
};

/* The components of the pixel format with this lower-case name; false if there is none. */
bool gw_planar_components(const char *name, uint32_t width, uint32_t height,
                          struct gw_components *out);

/* Give a format, whose size and interlace are set, a plane for each component. Their names are
 * distinct and in lower case. */
void gw_planar_apply(const struct gw_components *components, gw_format *format);

#endif
