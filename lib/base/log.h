/* SPDX-License-Identifier: Apache-2.0 */
/* Messages for the application's log callback. */
#ifndef GW_BASE_LOG_H
#define GW_BASE_LOG_H

#include "base/error.h"

#include <grainway/domain.h>

struct gw_log {
    gw_log_fn *function;
    void *user;
};

void gw_log(const struct gw_log *log, gw_log_level level, const char *format, ...) GW_PRINTF(3);

#endif
