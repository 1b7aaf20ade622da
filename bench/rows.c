/* SPDX-License-Identifier: Apache-2.0 */
/* Results as JSON, one object a line. */
#include "channels/channel.h"
#include "output.h"
#include "verdict.h"

#include <jansson.h>

static void add_comparisons(json_t *row, const struct trial *trial, unsigned slot)
{
    const struct figure *figures = trial->figures[slot];
    struct verdict verdict = judge(trial, slot);

    json_object_set_new(row, "times_floor",
                        json_real(figures[IMPL_GRAINWAY].p50_us / figures[IMPL_FLOOR].p50_us));
    if (figures[IMPL_MXL].samples)
        json_object_set_new(row, "times_mxl",
                            json_real(figures[IMPL_GRAINWAY].p50_us / figures[IMPL_MXL].p50_us));
    if (*verdict.target)
        json_object_set_new(row, "target", json_string(verdict.target));
    if (verdict.judged) {
        json_object_set_new(row, "measured", json_real(verdict.measured));
        json_object_set_new(row, "met", json_boolean(verdict.met));
    }
}

static void add_figures(json_t *row, const struct trial *trial, unsigned slot, enum impl impl)
{
    const struct figure *figure = &trial->figures[slot][impl];
    const char *unit = trial->experiment->cases[slot].unit;

    json_object_set_new(row, "samples", json_integer((json_int_t)figure->samples));
    json_object_set_new(row, "p50_us", json_real(figure->p50_us));
    json_object_set_new(row, "p99_us", json_real(figure->p99_us));
    if (unit) {
        json_object_set_new(row, "value", json_real(figure->value));
        json_object_set_new(row, "unit", json_string(unit));
    }
    if (impl == IMPL_GRAINWAY)
        add_comparisons(row, trial, slot);
}

static void write_row(FILE *file, const struct trial *trial, unsigned slot, enum impl impl,
                      const char *skipped)
{
    const struct experiment *experiment = trial->experiment;
    json_t *row = json_pack("{ss ss ss ss sI}", "suite", suite_names[experiment->suite], "case",
                            experiment->cases[slot].name, "impl", impl_names[impl], "wait",
                            wait_names[trial->wait], "bytes", (json_int_t)trial->frame->bytes);

    need(row != NULL, "making a row");
    if (skipped)
        json_object_set_new(row, "skipped", json_string(skipped));
    else
        add_figures(row, trial, slot, impl);
    json_dumpf(row, file, JSON_REAL_PRECISION(6));
    fputc('\n', file);
    json_decref(row);
}

void rows_write(FILE *file, const struct trial *trial, unsigned slot, const char *skipped)
{
    write_row(file, trial, slot, IMPL_GRAINWAY, skipped);
    write_row(file, trial, slot, IMPL_FLOOR, skipped);
    if (trial->experiment->has_mxl)
        write_row(file, trial, slot, IMPL_MXL, skipped ? skipped : mxl_missing());
}
