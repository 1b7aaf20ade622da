/* SPDX-License-Identifier: Apache-2.0 */
/* Holding a case's figures against its target. */
#ifndef GW_BENCH_VERDICT_H
#define GW_BENCH_VERDICT_H

#include "plan.h"

struct verdict {
    char target[64]; /* In words; empty if the case has none. */
    bool judged;     /* Not if the figure to compare with is missing. */
    double measured; /* In the terms of the target. */
    bool met;
};

struct verdict judge(const struct trial *trial, unsigned slot);

#endif
