/* Runs that tests, benchmarks and the soak share. */
#pragma once

#include "sim/world.h"

#include <stdio.h>

/* A host on which memory is never short. */
#define ROOMY_MIB (1024.0 * 1024)

#define FASTEST_BURST_RATE 3072.0

/* Linux or Windows, of any size and balloon speed, with programs running. */
struct sim_vm *add_random_guest(struct world *world, enum reclaim_mode reclaim);

/* What fits beside them when it has all its memory. */
double largest_job_mib(const struct machine *machine);

/* Allocates, holds the memory for `hold_s` and frees it. Returns whether the job lived. */
bool run_job(struct world *world, struct sim_vm *vm, double mib, double rate, double hold_s);

/* A random guest with `reclaim = always` meets bursts that the controller promises to catch: each
 * fits the reserve or is no faster than the balloon deflates. The caller frees the world. */
struct world *run_promised_bursts(unsigned seed);

/* Three guests of 1536 MiB, with floors of 384, on a host of 3200 with a budget of 2560. */
struct world *crowded_world(unsigned seed);

/* Each guest in turn runs a job of 1000 MiB at 60 MiB/s, twice. Returns how many died. */
int take_turns(struct world *world, double pause_s);

/* Random loads and faults on an overcommitted host. Each OOM kill is described in `kill_log`,
 * unless that is null. The caller frees the world. */
struct world *run_soak(unsigned seed, int vm_count, double seconds, FILE *kill_log);
