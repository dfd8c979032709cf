#include "sim/peers.h"

#include <math.h>

static double floor_mib(const struct sim_vm *vm)
{
    return to_mib(vm->policy.floor_bytes);
}

static double within_bounds(const struct sim_vm *vm, double mib)
{
    return CLAMP(mib, floor_mib(vm), vm->machine.build.maximum_mib);
}

static double free_mib(const struct sim_vm *vm)
{
    struct sample sample = blank_sample(SAMPLE_FRESH, 0);
    machine_statistics(&vm->machine, &sample);
    return to_mib(sample.free_bytes);
}

static void resize(struct sim_vm *vm, double mib)
{
    vm->orders++;
    machine_set_target(&vm->machine, mib);
}

#define MOM_SAMPLE_TICKS 5
#define MOM_DECISION_TICKS 10
#define MOM_SAMPLES 10
#define MOM_PRESSURE 0.2
#define MOM_CRITICAL 0.05
#define MOM_GUEST_FREE 0.2
#define MOM_STEP 0.05
#define MOM_SMALLEST_CHANGE 0.0025

struct history {
    double values[MOM_SAMPLES];
    int count;
};

/* Returns the mean of the latest values. */
static double remember(void **data, double value)
{
    struct history *history = *data = *data ? *data : g_new0(struct history, 1);
    history->values[history->count++ % MOM_SAMPLES] = value;
    double sum = 0;
    for (int i = 0; i < MOM_SAMPLES; i++)
        sum += history->values[i];
    return sum / MIN(history->count, MOM_SAMPLES);
}

static double mom_target_mib(const struct sim_vm *vm, double host_free, double used_mib)
{
    double size_mib = vm->machine.actual_mib;
    bool pressed = host_free < MOM_PRESSURE;
    double guest_free = !pressed                    ? MOM_GUEST_FREE
                        : host_free <= MOM_CRITICAL ? host_free - MOM_CRITICAL
                                                    : host_free;
    double least_mib = fmax(floor_mib(vm), used_mib + guest_free * size_mib);
    if (pressed)
        return fmin(fmax(size_mib * (1 - MOM_STEP), least_mib), size_mib);
    return within_bounds(vm, fmax(size_mib * (1 + MOM_STEP), least_mib));
}

void mom_rule(struct world *world)
{
    if (world->ticks % MOM_SAMPLE_TICKS != 0)
        return;
    double host_free =
        remember(&world->rule_data, to_mib(world_host(world).available_bytes) / world->total_mib);
    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        double size_mib = vm->machine.actual_mib;
        double used_mib = remember(&vm->rule_data, size_mib - free_mib(vm));
        double target_mib = mom_target_mib(vm, host_free, used_mib);
        if (world->ticks % MOM_DECISION_TICKS == 0 &&
            fabs(target_mib - size_mib) > MOM_SMALLEST_CHANGE * size_mib)
            resize(vm, target_mib);
    }
}

#define PROXMOX_TICKS 10
#define PROXMOX_HOST_FREE 0.2
#define PROXMOX_DEADBAND_MIB 10.0
#define PROXMOX_STEP_MIB 100.0

struct plan {
    struct sim_vm *vm;
    double mib;
    bool movable;
};

/* Moves a group toward equal slices above their floors. Returns the sum of the moves. */
static double proxmox_pass(struct plan *plans, size_t count, double goal_mib)
{
    double pool_mib = goal_mib, members = 0, moved_mib = 0;
    for (struct plan *plan = plans; plan < plans + count; plan++) {
        pool_mib += plan->movable ? plan->mib - floor_mib(plan->vm) : 0;
        members += plan->movable;
    }
    for (struct plan *plan = plans; plan < plans + count; plan++) {
        if (!plan->movable)
            continue;
        double size_mib = plan->vm->machine.actual_mib;
        double desired_mib = floor_mib(plan->vm) + pool_mib / members;
        double mib = CLAMP(within_bounds(plan->vm, desired_mib), size_mib - PROXMOX_STEP_MIB,
                           size_mib + PROXMOX_STEP_MIB);
        moved_mib += mib - plan->mib;
        plan->mib = mib;
        plan->movable = mib == desired_mib;
    }
    return moved_mib;
}

/* Repeats on the remainder, among those that met no limit. */
static double proxmox_move(struct plan *plans, size_t count, double goal_mib)
{
    double moved_mib = 0;
    for (size_t pass = 0; pass < count && fabs(goal_mib - moved_mib) > 1; pass++)
        moved_mib += proxmox_pass(plans, count, goal_mib - moved_mib);
    return moved_mib;
}

void proxmox_rule(struct world *world)
{
    size_t count = world->vms->len;
    double goal_mib =
        to_mib(world_host(world).available_bytes) - PROXMOX_HOST_FREE * world->total_mib;
    if (world->ticks % PROXMOX_TICKS != 0 || fabs(goal_mib) <= PROXMOX_DEADBAND_MIB)
        return;

    /* Guests with memory free shrink first, and the others grow first. */
    g_autofree struct plan *plans = g_new(struct plan, count);
    for (size_t i = 0; i < count; i++) {
        struct sim_vm *vm = world_vm(world, i);
        bool has_free = free_mib(vm) > floor_mib(vm) / 4;
        plans[i] = (struct plan){vm, vm->machine.actual_mib, has_free == (goal_mib < 0)};
    }
    if (fabs(proxmox_move(plans, count, goal_mib)) < 1) {
        for (size_t i = 0; i < count; i++)
            plans[i].movable = true;
        proxmox_move(plans, count, goal_mib);
    }
    for (size_t i = 0; i < count; i++)
        if (plans[i].mib != plans[i].vm->machine.actual_mib)
            resize(plans[i].vm, plans[i].mib);
}

#define BALLOOND_TICKS 2
#define BALLOOND_RESERVE_MIB 2048.0
#define BALLOOND_SMALLEST_CHANGE_MIB 512.0
#define BALLOOND_IDLE_S 30.0

/* `level` runs from 0 at the floor, through 1 (tight), to 2 (comfortable). */
static double balloond_size_mib(const struct sim_vm *vm, double level)
{
    const struct machine *machine = &vm->machine;
    double tight_mib = within_bounds(vm, machine_need_mib(machine) + 256);
    double comfortable_mib = machine->actual_mib - free_mib(vm) + 1024;
    if (machine->actual_mib - machine_need_mib(machine) < 256)
        comfortable_mib =
            fmax(comfortable_mib, machine->actual_mib + fmax(512, machine->actual_mib / 4));
    comfortable_mib = fmax(within_bounds(vm, comfortable_mib), tight_mib);
    return level < 1 ? floor_mib(vm) + level * (tight_mib - floor_mib(vm))
                     : tight_mib + (level - 1) * (comfortable_mib - tight_mib);
}

static double balloond_level(const struct world *world)
{
    double budget_mib = world->total_mib - world->host_use_mib - BALLOOND_RESERVE_MIB;
    double sums_mib[3] = {};
    for (size_t i = 0; i < world->vms->len; i++)
        for (int level = 0; level < 3; level++)
            sums_mib[level] += balloond_size_mib(world_vm(world, i), level);
    int below = budget_mib > sums_mib[1];
    return CLAMP(below + (budget_mib - sums_mib[below]) /
                             fmax(sums_mib[below + 1] - sums_mib[below], 1),
                 0, 2);
}

void kvm_balloond_rule(struct world *world)
{
    if (world->ticks % BALLOOND_TICKS != 0)
        return;
    double level = balloond_level(world);
    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        double *wanted_more_s = vm->rule_data = vm->rule_data ? vm->rule_data : g_new0(double, 1);
        double size_mib = vm->machine.target_mib, mib = balloond_size_mib(vm, level);
        if (mib > size_mib - BALLOOND_SMALLEST_CHANGE_MIB)
            *wanted_more_s = world->now_s;
        bool must_wait =
            mib < size_mib && level == 2 && world->now_s < *wanted_more_s + BALLOOND_IDLE_S;
        bool is_starved = mib > size_mib && size_mib - machine_need_mib(&vm->machine) < 256;
        if (is_starved || (!must_wait && fabs(mib - size_mib) >= BALLOOND_SMALLEST_CHANGE_MIB))
            resize(vm, fmax(mib, size_mib - 1024));
    }
}

#define USUAL_REACTION_S 0.09

void plain_poller_rule(struct world *world)
{
    for (size_t i = 0; i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        const struct machine *machine = &vm->machine;
        double mib = machine_need_mib(machine);
        if (machine->build.deflate_on_oom)
            mib += to_mib(vm->policy.min_headroom_bytes) + 0.12 * machine->build.maximum_mib;
        else
            mib = (mib + to_mib(vm->policy.burst_bytes_per_s) * USUAL_REACTION_S) / 0.88;
        resize(vm, within_bounds(vm, mib));
    }
}

struct polling {
    int period_ticks;
    double headroom_mib;
};

static void polling_rule(struct world *world)
{
    const struct polling *polling = world->rule_data;
    for (size_t i = 0; world->ticks % polling->period_ticks == 0 && i < world->vms->len; i++) {
        struct sim_vm *vm = world_vm(world, i);
        resize(vm, within_bounds(vm, machine_need_mib(&vm->machine) + polling->headroom_mib));
    }
}

void use_plain_polling(struct world *world, int period_ticks, double headroom_mib)
{
    world->rule = polling_rule;
    world->rule_data =
        g_memdup2(&(struct polling){period_ticks, headroom_mib}, sizeof(struct polling));
}
