/* SPDX-License-Identifier: Apache-2.0 */
/* Running grainway-bench and reading its rows. */
#ifndef TESTS_BENCH_BENCH_H
#define TESTS_BENCH_BENCH_H

#include "support/harness.h"

#include <jansson.h>

#define BENCH_PATH program_path("../bench/grainway-bench")
#define BENCH(...) ARGV(BENCH_PATH, __VA_ARGS__)

/* Run it to the end, expecting @p status and an empty domain afterwards. */
struct program bench_run(const char *const *argv, int status);

/* An array of the objects in @p lines, which must have one on each line. */
json_t *rows_parse(const char *lines);

/* A member that must be a string and not empty. */
const char *row_text(const json_t *row, const char *key);

/* Skip the test unless the benchmark has the CPUs and the tmpfs that it needs. */
void require_room(void);

#endif
