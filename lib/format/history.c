/* SPDX-License-Identifier: Apache-2.0 */
/* From a domain's history setting to the length of a ring, by MXL's rules. */
#include "base/arith.h"
#include "base/clock.h"
#include "format/definition.h"
#include "format/document.h"

#define HISTORY_OPTION "urn:x-mxl:option:history_duration/v1.0"
#define DEFAULT_HISTORY_NS 200000000U
#define PAGE_BYTES 4096U
/* Far beyond any ring that is accepted, and far from overflow. */
#define LONGEST_RING (UINT64_C(1) << 62)

__extension__ typedef unsigned __int128 wide;

uint64_t gw_history_parse(const char *text, size_t bytes)
{
    if (!text)
        return DEFAULT_HISTORY_NS;
    json_t *options;
    gw_document_trim(&text, &bytes);
    if (gw_document_load(text, bytes, true, &options) < 0)
        return DEFAULT_HISTORY_NS;
    const json_t *option = json_object_get(options, HISTORY_OPTION);
    double ns = json_is_number(option) ? json_number_value(option) : -1;
    json_decref(options);
    if (ns < 0)
        return DEFAULT_HISTORY_NS;
    return ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX;
}

uint64_t gw_history_ring(const gw_format *format, uint64_t history_ns)
{
    /* MXL reads only half of an audio ring, so that is twice as long, and fills whole pages. */
    bool audio = format->kind == GW_KIND_AUDIO;
    uint64_t step = audio ? PAGE_BYTES / format->sample_bytes : 1;
    wide exact = (wide)history_ns * format->rate.numerator * (audio ? 2 : 1) /
                 ((wide)GW_SECOND * format->rate.denominator);
    uint64_t length = exact < LONGEST_RING ? (uint64_t)exact : LONGEST_RING;
    return gw_round_up(gw_max(length, 2), step);
}
