/* SPDX-License-Identifier: Apache-2.0 */
/* The right to replace or remove what is in a domain.
 *
 * Among Grainway's processes, an exclusive flock on a directory is the right to rename or remove
 * it. For a flow, an exclusive flock on `data` comes on top: every writer, MXL's too, holds a
 * shared one. Both are kept until the files are gone. */
#ifndef GW_RING_CLAIM_H
#define GW_RING_CLAIM_H

#include "ring/place.h"

struct gw_claim {
    int directory;
    int data;
};

#define GW_NO_CLAIM ((struct gw_claim){ .directory = -1, .data = -1 })

/* Claim the directory @p name of the open domain, trying until @p deadline.
 * GW_ERR_NOT_FOUND if there is none, and GW_ERR_OWNED if it is in use. */
int gw_claim_take(struct gw_claim *claim, const struct gw_domain *domain, int domain_fd,
                  const char *name, uint64_t deadline);

void gw_claim_drop(struct gw_claim *claim);

/* Remove a flow so that no reader sees a part of it. The caller has claimed it, or owns it. */
int gw_claim_remove(const struct gw_domain *domain, int domain_fd, const char *name);

/* The domain's directory, open, or a status. */
int gw_domain_open_directory(const struct gw_domain *domain);

#endif
