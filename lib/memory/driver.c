/* SPDX-License-Identifier: Apache-2.0 */
/* The CUDA driver, loaded on first use. */
#include "memory/driver.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define DRIVER "libcuda.so.1"
#define QUOTE(name) #name
#define SYMBOL(name) QUOTE(name)

struct gw_cuda gw_cuda;

static atomic_bool loaded;
static char load_failure[256];

static void load(void)
{
    static const struct {
        const char *symbol;
        void *member;
    } functions[] = {
#define ENTRY(name) { SYMBOL(name), &gw_cuda.name },
        GW_CUDA_FUNCTIONS(ENTRY)
#undef ENTRY
    };

    /* Never closed: the driver leaves threads running. */
    void *library = dlopen(DRIVER, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(load_failure, sizeof load_failure, "%s", dlerror());
        return;
    }
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *address = dlsym(library, functions[i].symbol);
        if (!address) {
            snprintf(load_failure, sizeof load_failure,
                     "%s lacks %s, so it is older than CUDA 12.2", DRIVER, functions[i].symbol);
            return;
        }
        memcpy(functions[i].member, &address, sizeof address);
    }
    atomic_store(&loaded, true);
}

static bool load_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return atomic_load(&loaded);
}

int gw_cuda_start(void)
{
    if (!load_once())
        return gw_fail(GW_ERR_NO_GPU, "no GPU: the CUDA driver cannot be loaded: %s", load_failure);
    if (gw_cuda_check(gw_cuda.cuInit(0), "no GPU: starting the CUDA driver") < 0)
        return GW_ERR_NO_GPU;
    return GW_OK;
}

static int is_driver(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return strstr(object->dlpi_name, "libcuda.so") != NULL;
}

bool gw_cuda_in_use(void)
{
    /* RTLD_NOLOAD would search the file system on every call that finds nothing. */
    return atomic_load(&loaded) || (dl_iterate_phdr(is_driver, NULL) && load_once());
}

int gw_cuda_check(CUresult result, const char *format, ...)
{
    const char *name = NULL, *reason = NULL;
    char doing[GW_MESSAGE_SIZE / 2];
    va_list arguments;

    if (result == CUDA_SUCCESS)
        return GW_OK;
    va_start(arguments, format);
    vsnprintf(doing, sizeof doing, format, arguments);
    va_end(arguments);
    gw_cuda.cuGetErrorName(result, &name);
    gw_cuda.cuGetErrorString(result, &reason);
    return gw_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? GW_ERR_GPU_MEMORY : GW_ERR_GPU,
                   "%s: %s (%s)", doing, reason ? reason : "unknown error", name ? name : "CUDA");
}
