/* SPDX-License-Identifier: Apache-2.0 */
/* Public structs that start with struct_size, as callers of any age have them. */
#ifndef GW_BASE_SIZED_H
#define GW_BASE_SIZED_H

#include <stddef.h>

/* Every struct still has the size of its first release, which is therefore the least accepted.
 * When one grows, its first size must be passed here in place of sizeof. */
int gw_sized_check(const void *theirs, size_t least, const char *name);

/* Copy a caller's config. Fields that this release does not know must be zero. */
int gw_sized_read(void *ours, size_t size, const void *theirs, const char *name);

/* Fill a caller's struct, keeping its struct_size and zeroing fields unknown to this release. */
int gw_sized_write(void *theirs, const void *ours, size_t size, const char *name);

#endif
