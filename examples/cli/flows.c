/* SPDX-License-Identifier: Apache-2.0 */
/* The flows of a domain, damaged ones too. */
#include "flows.h"

#include "report.h"
#include "text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

int flow_inspect(const gw_domain *domain, const char *name, struct flow *flow)
{
    *flow = (struct flow){ .info.struct_size = sizeof flow->info };
    int status = gw_flow_inspect(domain, name, &flow->info);
    if (status == GW_OK)
        return status;

    const char *query = strstr(name, "id=");
    snprintf(flow->info.id, GW_ID_SIZE, "%s", query ? query + strlen("id=") : name);
    for (char *c = text_clean(flow->info.id); *c; c++)
        *c = (char)tolower((unsigned char)*c);
    flow->info.state = GW_FLOW_DAMAGED;
    flow->problem = strdup(gw_error_message());
    if (flow->problem)
        text_clean(flow->problem);
    return status;
}

static int inspect_all(const gw_domain *domain, const gw_id *ids, size_t count, struct flows *flows)
{
    flows->at = calloc(count + 1, sizeof *flows->at);
    if (!flows->at)
        return report_errno("listing %s", gw_domain_path(domain));
    for (size_t i = 0; i < count; i++) {
        struct flow *flow = &flows->at[flows->count];
        /* It may have gone since it was listed. */
        if (flow_inspect(domain, ids[i].text, flow) == GW_ERR_NOT_FOUND)
            free(flow->problem);
        else
            flows->count++;
    }
    return 0;
}

int flows_load(const struct invocation *call, struct flows *flows)
{
    gw_id *ids;
    size_t count;
    int status = gw_domain_list(call->domain, &ids, &count);

    *flows = (struct flows){ 0 };
    if (status == GW_ERR_NOT_FOUND && !call->domain_path)
        return 0;
    if (status != GW_OK)
        return report_library(status);
    status = inspect_all(call->domain, ids, count, flows);
    gw_free(ids);
    return status;
}

void flows_free(struct flows *flows)
{
    for (size_t i = 0; i < flows->count; i++)
        free(flows->at[i].problem);
    free(flows->at);
    *flows = (struct flows){ 0 };
}
