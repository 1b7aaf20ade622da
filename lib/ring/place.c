/* SPDX-License-Identifier: Apache-2.0 */
/* From what users call a flow to its directory. */
#include "ring/place.h"

#include "format/definition.h"
#include "ring/layout.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MXL_SCHEME "mxl://"
#define LINK_SCHEME "grainway://"

int gw_domain_set_path(struct gw_domain *domain, const char *path)
{
    char here[PATH_MAX] = "";

    if (path[0] == '\0')
        return gw_fail(GW_ERR_ARGUMENT, "the domain's path is empty");
    if (path[0] != '/' && !getcwd(here, sizeof here))
        return gw_fail_errno(errno, "finding the working directory, for the domain %s", path);

    int length =
        snprintf(domain->path, sizeof domain->path, "%s%s%s", here, *here ? "/" : "", path);
    if (length >= GW_DOMAIN_PATH_MAX)
        return gw_fail(GW_ERR_ARGUMENT, "the domain's path is longer than %d bytes: %.80s...",
                       GW_DOMAIN_PATH_MAX - 1, path);
    while (length > 1 && domain->path[length - 1] == '/')
        domain->path[--length] = '\0';
    return GW_OK;
}

static int parse_id(struct gw_place *place, const char *text, size_t bytes)
{
    if (!gw_id_parse(text, bytes, place->id))
        return gw_fail(GW_ERR_ARGUMENT, "the flow id \"%.*s\" is not a UUID",
                       bytes < 80 ? (int)bytes : 80, text);
    return GW_OK;
}

/* Undo percent-encoding, up to the query. */
static void decode_path(const char *from, char path[PATH_MAX])
{
    size_t length = 0;

    for (; *from != '?' && length < PATH_MAX - 1; from++) {
        path[length] = *from;
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            path[length] = (char)strtol((char[]){ from[1], from[2], '\0' }, NULL, 16);
            from += 2;
        }
        length++;
    }
    path[length] = '\0';
}

static int parse_mxl_address(struct gw_place *place, const char *address)
{
    const char *rest = address + strlen(MXL_SCHEME);
    const char *query = strchr(rest, '?');
    char path[PATH_MAX];

    if (rest[0] != '/' || !query || strncasecmp(query, "?id=", 4) != 0 || strchr(query, '&'))
        return gw_fail(GW_ERR_ARGUMENT,
                       "\"%.200s\" is not of the form mxl:///path/to/domain?id=UUID", address);
    decode_path(rest, path);
    int status = gw_domain_set_path(&place->domain, path);
    return status < 0 ? status : parse_id(place, query + 4, strlen(query + 4));
}

int gw_place_parse(struct gw_place *place, const struct gw_domain *domain, const char *flow)
{
    if (!domain || !flow)
        return gw_fail(GW_ERR_ARGUMENT, "%s is NULL", domain ? "flow" : "domain");

    place->domain = *domain;
    if (strncasecmp(flow, MXL_SCHEME, strlen(MXL_SCHEME)) == 0)
        return parse_mxl_address(place, flow);
    if (strncasecmp(flow, LINK_SCHEME, strlen(LINK_SCHEME)) == 0)
        return gw_fail(GW_ERR_UNSUPPORTED, "%.200s: Grainway %s reads flows of this host only",
                       flow, gw_version());
    return parse_id(place, flow, strlen(flow));
}

struct gw_path gw_place_path(const struct gw_place *place, const char *file)
{
    struct gw_path path;

    snprintf(path.text, sizeof path.text, "%s/%s" GW_FLOW_SUFFIX "%s%.64s", place->domain.path,
             place->id, file ? "/" : "", file ? file : "");
    return path;
}

bool gw_place_is_flow(const char *name, char id[GW_ID_SIZE])
{
    const size_t length = GW_ID_SIZE - 1;

    return strlen(name) > length && strcmp(name + length, GW_FLOW_SUFFIX) == 0 &&
           gw_id_parse(name, length, id) && strncmp(name, id, length) == 0;
}
