/* Holds the controller to the safety rules, from what the machines really did. */
#pragma once

#include "control/controller.h"
#include "sim/machine.h"

struct world;
struct sim_vm;

/* What has happened to one VM. Times are 0 until it has. */
struct record {
    int64_t target_bytes; /* the last that the controller ordered */
    double attached_s;
    double reset_s;
    double powered_down_s;
    bool leaving; /* the daemon is stopping */

    double answered_s;       /* last */
    double first_answered_s; /* since it was attached or reset */
    double need_mib;         /* as it then claimed */
    int64_t minor_faults;

    double stalled_s; /* for how long each has lasted */
    double silent_s;
};

struct findings {
    long count;
    char first[200];
};

void record_answer(struct sim_vm *vm); /* as a fresh sample reaches the controller */
void check_order(struct world *world, struct sim_vm *vm, const struct order *order);
void check_tick(struct world *world, struct sim_vm *vm);
