/* SPDX-License-Identifier: Apache-2.0 */
/* The experiments' procedures, each below the numbers of its cases if it has several. */
#ifndef GW_BENCH_CASES_H
#define GW_BENCH_CASES_H

#include "plan.h"

void run_handoff(const struct trial *trial);
void run_acquire(const struct trial *trial);
void run_interrupt(const struct trial *trial);
void run_paced(const struct trial *trial);
void run_idle(const struct trial *trial);

enum {
    FIRST_LAP,
    LATER_LAP
};
void run_laps(const struct trial *trial);

enum {
    WRITER_DEATH,
    RESTART
};
void run_lifecycle(const struct trial *trial);

enum {
    OPEN_FEW,
    OPEN_MANY,
    PASS_FEW,
    PASS_MANY,
    MEMORY_FEW,
    MEMORY_MANY,
    DESCRIPTORS
};
void run_many_flows(const struct trial *trial);

enum {
    HOST_BYTES,
    GPU_BYTES
};
void run_footprint(const struct trial *trial);
void run_ipc_footprint(const struct trial *trial);
void run_upload_footprint(const struct trial *trial);
void run_download_footprint(const struct trial *trial);

enum {
    HELD,
    KERNEL_DONE,
    HELD_AFTER_SYNC
};
void run_gpu_handoff(const struct trial *trial);

enum {
    WHOLE,
    SLICED
};
void run_upload(const struct trial *trial);
void run_download(const struct trial *trial);

enum {
    PUT,
    GET
};
void run_pageable(const struct trial *trial);
void run_pinned(const struct trial *trial);
void run_managed(const struct trial *trial);
void run_device(const struct trial *trial);

#endif
