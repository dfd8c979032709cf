/* One VM that the daemon manages: its settings and samples go to the controller, and the
 * controller's orders to its hypervisor. */
#pragma once

#include "hypervisor/hypervisor.h"
#include "service/daemon.h"
#include "service/dry_run.h"
#include "service/harm.h"
#include "service/hold.h"
#include "service/process_id.h"
#include "service/read_throttle.h"
#include "service/savings.h"
#include "service/vm_log.h"

struct vm_counts {
    uint64_t samples;
    uint64_t grows;
    uint64_t shrinks;
    uint64_t distresses;
};

/* Only managed_vm.c writes this. */
struct managed_vm {
    const struct daemon *daemon;
    struct vm *source; /* the hypervisor's view of it */
    struct guest *guest;
    char *label;           /* its name, as printable text */
    char *escaped_key;     /* its key in plain ASCII; unlike names, no two are alike */
    struct vm_facts facts; /* as the controller has them */
    struct vm_policy policy;
    int64_t own_floor_bytes; /* the minimum that the VM itself carries; else UNKNOWN */
    bool has_bad_settings;
    bool is_bystander; /* --give-back owes it nothing, so it only counts in the budget */
    enum hold own_hold;

    pid_t pid;
    enum obstacle process_obstacle;
    struct process_id process;
    double process_read_s;
    double booted_s; /* its last reset, else its QEMU's start, else when it was found */

    struct sample_timer *sample_timer;
    double detailed_s; /* the last sample with disk counters and RSS */
    int64_t cpu_us;    /* when the sample under way was requested */
    bool is_sampling;
    bool is_sample_detailed;
    bool is_resizing;
    bool has_resize_failed;
    bool is_distressed;
    bool is_saved_as_owed;

    /* As last sampled, or UNKNOWN. In a dry run, the controller has imagined figures instead. */
    int64_t real_size_bytes;
    int64_t real_rss_bytes;
    int64_t raised_bytes; /* what a dry run really gave it */

    double save_due_s;
    double forgettable_until_s; /* Before this, nothing worth keeping is known of it. */

    struct vm_counts counts;
    struct dry_run dry_run;
    struct read_throttle read_throttle;
    struct savings savings;
    struct harm harm;
    struct vm_log log;
};

struct managed_vm *managed_vm_new(const struct daemon *daemon, struct vm *source);
void managed_vm_free(struct managed_vm *vm); /* saves it first */

/* What its hypervisor reports. */
void managed_vm_refresh(struct managed_vm *vm); /* after a change of facts or settings */
void managed_vm_observe(struct managed_vm *vm, const struct sample *sample);
void managed_vm_notify(struct managed_vm *vm, enum vm_event event, double now_s);
void managed_vm_resized(struct managed_vm *vm, const char *error);
void managed_vm_vanished(struct managed_vm *vm);

/* Before and after each of the controller's ticks. */
void managed_vm_update_limits(struct managed_vm *vm, double now_s);
void managed_vm_tick(struct managed_vm *vm, double now_s);

/* After any other call on the whole controller: sends its order and plans its next sample. */
void managed_vm_act(struct managed_vm *vm, double now_s);

void managed_vm_limit_reads(struct managed_vm *vm, int64_t bytes_per_s, double now_s); /* 0: none */
void managed_vm_hold(struct managed_vm *vm, struct vm_holds holds);
void managed_vm_save(struct managed_vm *vm);

/* A dry run's one real order: a VM that its platform has started at its minimum would else stay
 * there for good. Does nothing for any other VM, or if the raise does not fit in `room_bytes`. */
void managed_vm_raise_from_minimum(struct managed_vm *vm, int64_t room_bytes);
