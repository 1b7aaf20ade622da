/* SPDX-License-Identifier: Apache-2.0 */
/* From JSON text, as people and MXL save it, to an object. */
#ifndef GW_FORMAT_DOCUMENT_H
#define GW_FORMAT_DOCUMENT_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

/* Drop a leading UTF-8 byte-order mark, and terminators that were counted in. */
void gw_document_trim(const char **text, size_t *bytes);

/* Strict JSON within the stated limits; or with @p lenient, whatever MXL's parser takes.
 * Every number becomes a real. Fails with GW_ERR_DEFINITION.
 * @param[out] object The caller's to json_decref(). */
int gw_document_load(const char *text, size_t bytes, bool lenient, json_t **object);

#endif
