/* What a QEMU says about itself, and the commands that ask it.
 *
 * Each machine_ask_*() queues commands whose replies update `machine`. A command that fails leaves
 * what was known, so that QEMUs without it still work. */
#pragma once

#include "control/observation.h"
#include "hypervisor/qmp/channel.h"
#include "hypervisor/system.h"
#include "hypervisor/virtio_mem.h"

enum run_state {
    RUN_STATE_RUNNING,
    RUN_STATE_STOPPED,
    RUN_STATE_ARRIVING,
    RUN_STATE_LEAVING,
};

/* Starts zeroed. */
struct machine {
    char *name;
    enum run_state run_state;
    bool migration_active;
    bool passthrough;
    bool hugepages;
    bool has_several_numa_nodes;
    GPtrArray *memory_backends; /* only between the two halves of a survey */

    int64_t base_bytes;      /* 0 if QEMU does not say */
    int64_t plugged_bytes;   /* all memory devices */
    int64_t accounted_bytes; /* `plugged_bytes` when the devices were last listed */
    int64_t dimm_bytes;
    int64_t virtio_mem_bytes;
    int64_t largest_actual_bytes;
    struct virtio_mem_reading virtio_mem;
    char *virtio_mem_path; /* as a JSON string, of the last such device seen; or null */

    char *balloon_path;         /* as a JSON string; null without a balloon */
    char *virtio_path;          /* likewise, of the virtio device inside it */
    int64_t polling_interval_s; /* as last read; 0 is off */
    enum driver_state driver;
    bool deflate_on_oom_offered;
    bool deflate_on_oom_negotiated;
    bool reporting_offered; /* free page reporting */
    bool reporting_negotiated;
    struct system_detector detector;
};

void machine_clear(struct machine *machine);

/* A survey has two halves, as the second needs the paths that the first finds. */
void machine_ask_inventory(struct machine *machine, struct qmp_channel *channel);
void machine_ask_details(struct machine *machine, struct qmp_channel *channel);

/* Whether it runs, whether it migrates, and whether the driver is bound. */
void machine_ask_state(struct machine *machine, struct qmp_channel *channel);
void machine_ask_migration(struct machine *machine, struct qmp_channel *channel);
void machine_ask_memory_size(struct machine *machine, struct qmp_channel *channel);
void machine_ask_memory_devices(struct machine *machine, struct qmp_channel *channel);
void machine_ask_polling_interval(struct machine *machine, struct qmp_channel *channel);

/* These need a balloon. */
void machine_ask_statistics(const struct machine *machine, struct qmp_channel *channel,
                            qmp_reply_handler *handler, void *context);
void machine_set_polling_interval(const struct machine *machine, struct qmp_channel *channel,
                                  int64_t interval_s, qmp_reply_handler *handler, void *context);

/* Reads the reply to query-balloon; UNKNOWN if it holds no size. */
int64_t machine_read_actual(struct machine *machine, struct qmp_reply reply);

/* Memory came or went since the last survey. */
bool machine_needs_survey(const struct machine *machine);

/* Zero unless there is a device that can be given orders. */
struct virtio_mem_reading machine_virtio_mem(const struct machine *machine);

/* The obstacle that it would have without its passthrough devices. */
enum obstacle machine_unpinned_obstacle(const struct machine *machine);

struct vm_facts machine_facts(const struct machine *machine);
