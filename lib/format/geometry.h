/* SPDX-License-Identifier: Apache-2.0 */
/* The members of a definition that say what a grain or a sample is. */
#ifndef GW_FORMAT_GEOMETRY_H
#define GW_FORMAT_GEOMETRY_H

#include "format/definition.h"

#include <jansson.h>

/* Fill all of a zeroed @p format, whose kind is set, but its rate. */
int gw_geometry_read(const json_t *root, const struct gw_definition_hints *hints,
                     gw_format *format);

#endif
