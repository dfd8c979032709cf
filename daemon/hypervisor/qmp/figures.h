/* The numbers in QMP's replies. */
#pragma once

#include "hypervisor/freshness.h"

#include <jansson.h>

/* From 0 to LARGEST_FIGURE; UNKNOWN if it is absent, negative, no number or QEMU's "missing". */
int64_t qmp_figure(const json_t *object, const char *key);

/* The same, but at most LARGEST_SIZE_BYTES, and 0 for UNKNOWN: safe to add up. */
int64_t qmp_size(const json_t *object, const char *key);

/* Reads the balloon's property guest-stats. */
struct statistics qmp_statistics(const json_t *guest_stats);

/* Sums one counter of query-blockstats over the disks; UNKNOWN if `disks` is no list. */
int64_t qmp_disk_total(const json_t *disks, const char *counter);
