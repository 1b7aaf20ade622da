/* SPDX-License-Identifier: Apache-2.0 */
/* What the compiler is told about functions. */
#ifndef GW_BASE_ATTRIBUTES_H
#define GW_BASE_ATTRIBUTES_H

#define GW_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* For the steps that every grain takes. Between two frames the caches go cold, and then each
 * function that is called costs more than all that it does. */
#define GW_INLINE static inline __attribute__((always_inline))
#define GW_COLD __attribute__((cold, noinline))

#endif
