/* SPDX-License-Identifier: Apache-2.0 */
/* Domains, and looking at their flows. */
#include "base/file.h"
#include "handle.h"
#include "ring/describe.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_DOMAIN "/dev/shm/grainway"

int gw_domain_open(const gw_domain_config *config, gw_domain **domain)
{
    gw_domain_config ours = { 0 };

    GW_TRY(GW_NOT_NULL(domain));
    if (config)
        GW_TRY(gw_sized_read(&ours, sizeof ours, config, "config"));
    GW_TRY(gw_check_range("config->reserved", ours.reserved, 0, 0));

    const char *from_environment = secure_getenv("GRAINWAY_DOMAIN");
    if (!ours.path)
        ours.path = from_environment && *from_environment ? from_environment : DEFAULT_DOMAIN;

    gw_domain *opened = malloc(sizeof *opened);
    if (!opened)
        return gw_fail_memory();
    int status = gw_domain_init(opened, ours.path, (struct gw_log){ ours.log, ours.log_user });
    if (status < 0)
        free(opened);
    else
        *domain = opened;
    return status;
}

void gw_domain_close(gw_domain *domain)
{
    if (domain)
        gw_domain_clear(domain);
    free(domain);
}

const char *gw_domain_path(const gw_domain *domain)
{
    return domain ? domain->path : NULL;
}

static int names_a_flow(const struct dirent *entry)
{
    char id[GW_ID_SIZE];

    return gw_place_is_flow(entry->d_name, id);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int gw_domain_list(const gw_domain *domain, gw_id **ids, size_t *count)
{
    struct dirent **entries;
    size_t listed = 0;

    GW_TRY(GW_NOT_NULL(domain));
    GW_TRY(GW_NOT_NULL(ids));
    GW_TRY(GW_NOT_NULL(count));
    int found = scandir(domain->path, &entries, names_a_flow, by_name);
    if (found < 0)
        return gw_fail_errno(errno, "the domain %s", domain->path);

    gw_id *list = calloc((size_t)found + 1, sizeof *list);
    for (int i = 0; i < found; i++) {
        /* A flow that is replaced during the scan may be met twice. */
        if (list && gw_place_is_flow(entries[i]->d_name, list[listed].text) &&
            (listed == 0 || strcmp(list[listed].text, list[listed - 1].text) != 0))
            listed++;
        free(entries[i]);
    }
    free(entries);
    if (!list)
        return gw_fail_memory();
    *ids = list;
    *count = listed;
    return GW_OK;
}

int gw_flow_inspect(const gw_domain *domain, const char *flow, gw_flow_info *info)
{
    struct gw_place place;
    struct gw_ring ring;

    GW_TRY(GW_SIZED(info));
    GW_TRY(gw_place_parse(&place, domain, flow));
    int status = gw_ring_open(&ring, &place, GW_RING_FILES);
    if (status == GW_OK) {
        status = gw_ring_describe(&ring, info);
        gw_ring_close(&ring);
    }
    gw_domain_clear(&place.domain);
    return status;
}

static int read_definition(const struct gw_place *place, char **json)
{
    size_t bytes;
    int directory = gw_ring_open_directory(place);
    GW_TRY(directory);

    char *text = gw_file_read(directory, GW_FILE_DEFINITION, GW_MAX_DEFINITION_BYTES, &bytes);
    int status = text ? GW_OK : gw_ring_unreadable(place, GW_FILE_DEFINITION, errno);
    close(directory);
    if (text)
        *json = text;
    return status;
}

int gw_flow_definition(const gw_domain *domain, const char *flow, char **json)
{
    struct gw_place place;

    GW_TRY(GW_NOT_NULL(json));
    GW_TRY(gw_place_parse(&place, domain, flow));
    int status = read_definition(&place, json);
    gw_domain_clear(&place.domain);
    return status;
}
