/* SPDX-License-Identifier: Apache-2.0 */
/* Results as a table, for a terminal or in Markdown: a line for each case, size and wait. */
#include "output.h"
#include "verdict.h"

#include <math.h>
#include <string.h>

enum column {
    SUITE,
    CASE,
    WAIT,
    BYTES,
    P50,
    P99,
    FLOOR,
    BY_FLOOR,
    MXL,
    BY_MXL,
    REMARK,
    COLUMNS
};

/* Widths are as printf() takes them: negative to align left. */
static const struct {
    const char *title;
    int width;
} columns[COLUMNS] = {
    { "suite", -5 }, { "case", -20 }, { "wait", -5 },    { "bytes", 8 },
    { "p50 us", 8 }, { "p99 us", 8 }, { "floor us", 8 }, { "x floor", 7 },
    { "mxl us", 7 }, { "x mxl", 7 },  { "target", -1 },
};

struct number {
    char text[32];
};

/* To three digits, but never with an exponent. */
static struct number number(double value)
{
    double size = fabs(value);
    int decimals = size >= 100 || size == 0 ? 0 : (int)fmin(4, 2 - floor(log10(size)));
    struct number result;

    snprintf(result.text, sizeof result.text, "%.*f", decimals, value);
    return result;
}

static void write_markdown_cell(FILE *file, const char *text)
{
    fputs("| ", file);
    for (; *text; text++) {
        /* A comparison's sign is no markup. */
        if (strchr("\\|`*[", *text) || (*text == '<' && text[1] != '='))
            fputc('\\', file);
        fputc(*text, file);
    }
    fputc(' ', file);
}

static void write_line(FILE *file, bool markdown, const char *const cells[COLUMNS])
{
    for (enum column column = 0; column < COLUMNS; column++) {
        const char *text = cells[column];

        if (markdown)
            write_markdown_cell(file, text);
        else
            fprintf(file, "%s%*s",
                    column == REMARK ? "  "
                    : column         ? " "
                                     : "",
                    columns[column].width, text);
    }
    fputs(markdown ? "|\n" : "\n", file);
}

void table_heading(FILE *file, bool markdown)
{
    const char *titles[COLUMNS], *rules[COLUMNS];

    for (enum column column = 0; column < COLUMNS; column++) {
        titles[column] = columns[column].title;
        rules[column] = columns[column].width < 0 ? "---" : "--:";
    }
    write_line(file, markdown, titles);
    if (markdown)
        write_line(file, markdown, rules);
}

/* The verdict, and the values of a case that has them. */
static void write_remark(char *text, size_t size, const struct trial *trial, unsigned slot)
{
    const struct figure *figures = trial->figures[slot];
    const char *unit = trial->experiment->cases[slot].unit;
    struct verdict verdict = judge(trial, slot);

    if (verdict.judged)
        snprintf(text, size, "%s: %s, wanted %s", verdict.met ? "met" : "MISSED",
                 number(verdict.measured).text, verdict.target);
    else
        snprintf(text, size, "%s%s", *verdict.target ? "not judged: " : "none", verdict.target);
    if (unit)
        snprintf(text + strlen(text), size - strlen(text), "; %s %s, floor %s",
                 number(figures[IMPL_GRAINWAY].value).text, unit,
                 number(figures[IMPL_FLOOR].value).text);
}

void table_write(FILE *file, bool markdown, const struct trial *trial, unsigned slot,
                 const char *skipped)
{
    const struct figure *figures = trial->figures[slot], *ours = &figures[IMPL_GRAINWAY];
    struct number numbers[COLUMNS] = { [BYTES] = number((double)trial->frame->bytes) };
    char remark[512];
    const char *cells[COLUMNS] = {
        [SUITE] = suite_names[trial->experiment->suite],
        [CASE] = trial->experiment->cases[slot].name,
        [WAIT] = wait_names[trial->wait],
        [REMARK] = remark,
    };

    if (skipped) {
        snprintf(remark, sizeof remark, "skipped: %s", skipped);
    } else {
        write_remark(remark, sizeof remark, trial, slot);
        numbers[P50] = number(ours->p50_us);
        numbers[P99] = number(ours->p99_us);
        numbers[FLOOR] = number(figures[IMPL_FLOOR].p50_us);
        numbers[BY_FLOOR] = number(ours->p50_us / figures[IMPL_FLOOR].p50_us);
    }
    if (!skipped && figures[IMPL_MXL].samples) {
        numbers[MXL] = number(figures[IMPL_MXL].p50_us);
        numbers[BY_MXL] = number(ours->p50_us / figures[IMPL_MXL].p50_us);
    }
    for (enum column column = BYTES; column < REMARK; column++)
        cells[column] = numbers[column].text;
    write_line(file, markdown, cells);
}
