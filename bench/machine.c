/* SPDX-License-Identifier: Apache-2.0 */
/* Describing the machine that the figures are from. */
#include "channels/channel.h"
#include "output.h"

#include <stdlib.h>
#include <sys/utsname.h>

static void describe_processor(FILE *file)
{
    FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
    char line[256], model[128] = "unknown model";

    while (cpuinfo && fgets(line, sizeof line, cpuinfo))
        if (sscanf(line, "model name : %127[^\n]", model) == 1)
            break;
    if (cpuinfo)
        fclose(cpuinfo);
    make_printable(model);
    fprintf(file, "- Processor: %s, %ld CPUs", model, sysconf(_SC_NPROCESSORS_ONLN));
    if (pair_core(WRITER) >= 0)
        fprintf(file, "; writer on CPU %d, reader on CPU %d", pair_core(WRITER), pair_core(READER));
    fputc('\n', file);
}

void machine_describe(FILE *file, const struct output *output)
{
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    time_t now = time(NULL);
    struct utsname system;
    struct tm utc;
    char date[32];
    double load;

    strftime(date, sizeof date, "%F %R UTC", gmtime_r(&now, &utc));
    fprintf(file, "- Grainway %s, a %s run, %s\n", gw_version(), output->quick ? "quick" : "full",
            date);
    describe_processor(file);
    if (getloadavg(&load, 1) == 1)
        fprintf(file, "- Load in the last minute: %.1f, with the benchmark's own\n", load);
    fprintf(file, "- Memory: %.0f GiB; the domain is %s tmpfs\n", memory / (1 << 30),
            output->on_tmpfs ? "on" : "not on");
    if (uname(&system) == 0)
        fprintf(file, "- Kernel: %s %s, %s\n", system.sysname, system.release, system.machine);
    if (*output->gpu)
        fprintf(file, "- GPU: %s\n", output->gpu);
    if (output->has_mxl)
        fprintf(file, "- MXL: %s\n", mxl_missing() ? mxl_missing() : mxl_version());
}
