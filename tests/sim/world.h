/* A host and its VMs on virtual time. It drives the controller as the daemon does, or a rival rule
 * in its place. The same seed gives the same run. */
#pragma once

#include "control/controller.h"
#include "sim/checker.h"
#include "sim/machine.h"

#include <glib.h>
#include <math.h>

#define HOST_USE_RATE 200.0

struct sim_vm {
    struct machine machine;
    struct vm_policy policy; /* After changing these two, call world_update(). */
    struct vm_facts facts;
    struct guest *guest;
    struct guest_memory saved; /* in the state file */

    double slowness;           /* multiplies the time that a sample takes */
    double extra_sample_cpu_s; /* that each sample costs QEMU */
    bool misses_events;        /* as on Proxmox */
    bool frozen;               /* QEMU does not answer */

    int orders;
    int samples;
    int reported_oom_kills;
    double size_mib_s; /* its size, summed over the ticks */

    /* The rest is the simulator's own. */
    enum {
        AT_REST,
        AWAITING_GUEST,
        AWAITING_IN_VAIN,
        AWAITING_REPLY
    } stage;
    double due_s;
    struct sample sample; /* under way, or the last; QEMU keeps its statistics */
    double sampled_cpu_s;
    double answered_s;
    double answered_size_mib;
    double detailed_s; /* the last sample with RSS and disk counters */
    double announced_mib;
    struct record record;
    void *rule_data; /* freed with g_free() */
};

struct world {
    double now_s;
    double wall_offset_s; /* Change it to make the wall clock jump. */
    GRand *random;
    GPtrArray *vms;
    struct host_policy policy;
    struct controller *controller;
    void (*rule)(struct world *world); /* if set, called each tick in place of the controller */
    void *rule_data;                   /* freed with g_free() */

    double total_mib;
    double host_use_mib;      /* beside the guests */
    double host_use_goal_mib; /* which that approaches at HOST_USE_RATE, if it is set */
    bool charges_sizes;       /* A guest costs its whole size, touched or not. */

    struct host_reading host; /* at the last tick */
    bool host_is_overcommitted;
    double needs_exceeded_s; /* when they last did not fit beside the reserve */
    long ticks;
    long ticks_over_budget;
    long host_kills;           /* of the largest VM, each time that the host runs out */
    long avoidable_host_kills; /* though the VMs' needs fitted */
    long avoidable_oom_kills;  /* in guests, likewise */
    struct findings findings;
    bool traces; /* prints each order; set by SIM_TRACE in the environment */
    bool times_ticks;
    double tick_cpu_s; /* what the controller's ticks then really cost */

    int removed_oom_kills;
    int ticked_oom_kills; /* all, as of the last tick */
    double tick_s;
    GPtrArray *waking; /* the VMs with something due before the next tick */
};

/* With the shipped defaults, but for a `budget_mib` above 0. */
struct world *world_new(unsigned seed, double total_mib, double budget_mib);
void world_free(struct world *world);

/* A running VM with the shipped defaults, but for `reclaim` and a `floor_mib` above 0. */
struct sim_vm *world_add(struct world *world, struct build build, enum reclaim_mode reclaim,
                         double floor_mib);
void world_remove(struct world *world, struct sim_vm *vm);
void world_run(struct world *world, double seconds);

void world_update(struct world *world, struct sim_vm *vm);
void world_notify(struct world *world, struct sim_vm *vm, enum vm_event event);
void world_reboot(struct world *world, struct sim_vm *vm);
void world_pause(struct world *world, struct sim_vm *vm, bool paused);

void world_save_state(struct world *world);

/* The daemon is away for `down_s`, and comes back with the state that was last saved. */
void world_start_daemon(struct world *world, double down_s);
void world_restart_daemon(struct world *world, double down_s); /* saves first */

/* Gives memory back, and saves. */
void world_stop_daemon(struct world *world, enum departure departure);

struct host_reading world_host(const struct world *world);
double world_actual_mib(const struct world *world);
int world_oom_kills(const struct world *world);

static inline struct sim_vm *world_vm(const struct world *world, size_t index)
{
    return world->vms->pdata[index];
}

static inline double world_random(struct world *world, double low, double high)
{
    return g_rand_double_range(world->random, low, high);
}

static inline bool by_chance(struct world *world, double probability)
{
    return world_random(world, 0, 1) < probability;
}

/* As likely in any octave as in any other. */
static inline double random_scale(struct world *world, double low, double high)
{
    return low * pow(high / low, world_random(world, 0, 1));
}
