/* SPDX-License-Identifier: Apache-2.0 */
/* What the runner in main.c needs from the rest of the harness. */
#ifndef TESTS_SUPPORT_RUNNER_H
#define TESTS_SUPPORT_RUNNER_H

#include <stdbool.h>

/* Make and remove the next test's directories. They say why if they fail. */
bool scratch_create(void);
bool scratch_remove(void);

/* Close what test_domain() opened. */
void scratch_close_domain(void);

#endif
