/* SPDX-License-Identifier: Apache-2.0 */
/* grainway info: one flow in full. */
#include "describe.h"
#include "json.h"
#include "options.h"
#include "report.h"

int info_command(struct invocation *call)
{
    bool json = false;
    const struct option_spec specs[] = {
        { "json", NULL, parse_flag, &json, "print a JSON object" },
        { 0 },
    };
    struct flow flow;
    int status = options_parse(call, specs);

    if (status)
        return status;
    int found = flow_inspect(call->domain, call->operand, &flow);
    if (found != GW_OK)
        status = report_library(found);
    if (json && (found == GW_OK || found == GW_ERR_DAMAGED))
        status |= print_json(flow_to_json(&flow));
    else if (found == GW_OK)
        describe_flow(&flow.info);
    free(flow.problem);
    return status;
}
