/* SPDX-License-Identifier: Apache-2.0 */
/* The results, as they come: on stdout, and in the files of a report. */
#ifndef GW_BENCH_OUTPUT_H
#define GW_BENCH_OUTPUT_H

#include "plan.h"

#include <stdio.h>

struct output {
    bool json;
    FILE *report_rows; /* Both NULL without a report. */
    FILE *report_table;
    bool has_mxl; /* A case that compares with MXL has been written. */

    /* The caller's to set, for the description of the machine. */
    bool quick;
    bool on_tmpfs;
    char gpu[200];
};

/* @param report A directory, which is made if it is missing; or NULL. */
void output_open(struct output *output, bool json, const char *report);

/* @param skipped Why the trial has no figures, or NULL. */
void output_trial(struct output *output, const struct trial *trial, const char *skipped);

/* Add the description of the machine. @return Whether everything was written. */
bool output_close(struct output *output);

/* One case of a trial in each form, from rows.c and table.c. */
void rows_write(FILE *file, const struct trial *trial, unsigned slot, const char *skipped);
void table_heading(FILE *file, bool markdown);
void table_write(FILE *file, bool markdown, const struct trial *trial, unsigned slot,
                 const char *skipped);

/* A list, from machine.c, that reads well as Markdown and as plain text. */
void machine_describe(FILE *file, const struct output *output);

#endif
