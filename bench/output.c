/* SPDX-License-Identifier: Apache-2.0 */
/* Sending results to stdout and to the files of a report. */
#include "output.h"

#include "system.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

static FILE *create_in(const char *directory, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "we");
    need(file != NULL, path);
    return file;
}

void output_open(struct output *output, bool json, const char *report)
{
    *output = (struct output){ .json = json };
    if (report) {
        need(mkdir(report, 0777) == 0 || errno == EEXIST, report);
        output->report_rows = create_in(report, "results.jsonl");
        output->report_table = create_in(report, "report.md");
        fputs("# grainway-bench\n\n", output->report_table);
        table_heading(output->report_table, true);
    }
    if (!json)
        table_heading(stdout, false);
    fflush(NULL);
}

void output_trial(struct output *output, const struct trial *trial, const char *skipped)
{
    for (unsigned slot = 0; slot < case_count(trial->experiment); slot++) {
        if (!(trial->shown & BIT(slot)))
            continue;
        if (output->json)
            rows_write(stdout, trial, slot, skipped);
        else
            table_write(stdout, false, trial, slot, skipped);
        if (output->report_rows) {
            rows_write(output->report_rows, trial, slot, skipped);
            table_write(output->report_table, true, trial, slot, skipped);
        }
    }
    output->has_mxl |= trial->experiment->has_mxl;
    fflush(NULL);
}

static bool finish_file(FILE *file, const char *name)
{
    bool failed_earlier = ferror(file);

    if (fclose(file) == 0 && !failed_earlier)
        return true;
    fprintf(stderr, "grainway-bench: %s could not be written in full\n", name);
    return false;
}

bool output_close(struct output *output)
{
    bool written = true;

    if (output->report_rows) {
        fputs("\n## Machine\n\n", output->report_table);
        machine_describe(output->report_table, output);
        written &= finish_file(output->report_table, "report.md");
        written &= finish_file(output->report_rows, "results.jsonl");
    }
    if (!output->json) {
        putchar('\n');
        machine_describe(stdout, output);
    }
    return finish_file(stdout, "the standard output") && written;
}
