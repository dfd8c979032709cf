/* How many VMs each rule holds on one simulated host with no kill and no slowdown.
 * docs/simulator.md has the terms, which are the same for all. */
#include "sim/peers.h"
#include "sim/scenarios.h"

#include <stdio.h>

#define HOST_MIB 32768
#define HOST_USE_MIB 1024
#define VM_MIB 4096
#define MOST_VMS 64
#define SEEDS 3
#define START_GAP_S 120.0
#define RUN_S 7200.0
#define STEP_S 0.9 /* out of phase with every rule */

enum kind {
    IDLE,
    STEADY,
    BURSTY,
    KINDS
};

/* Each VM draws from its own seed, so every rule meets the same work. */
struct workload {
    enum kind kind;
    GRand *random;
    double reads_until_s;
    double changes_s;
    double started_s;
};

static struct workload start_vm(struct world *world, unsigned seed, bool deflate_on_oom,
                                double floor_mib)
{
    struct build build = fast_linux(VM_MIB);
    build.deflate_rate = 800;
    build.deflate_on_oom = deflate_on_oom;
    build.free_page_reporting = true;
    struct workload work = {.kind = world->vms->len % KINDS,
                            .random = g_rand_new_with_seed(seed * MOST_VMS + world->vms->len),
                            .reads_until_s = world->now_s + 15,
                            .changes_s = world->now_s + 60,
                            .started_s = world->now_s};
    struct load *load = &world_add(world, build, RECLAIM_AUTO, floor_mib)->machine.load;
    load->stream_rate = 100;
    load->resident_mib = g_rand_double_range(work.random, 200, 400);
    if (work.kind == STEADY) {
        load->resident_mib += g_rand_double_range(work.random, 400, 1200);
        load->hot_mib = g_rand_double_range(work.random, 200, 800);
        load->rereads_in_order = g_rand_boolean(work.random);
        load->reread_rate = 400;
    }
    return work;
}

static void continue_work(struct workload *work, struct load *load, double now_s)
{
    if (now_s >= work->reads_until_s)
        load->stream_rate = 0;
    if (work->kind == IDLE || now_s < work->changes_s)
        return;
    if (work->kind == STEADY) {
        load->job_mib = g_rand_double_range(work->random, 0, 100);
        load->allocate_rate = 20;
        work->changes_s += g_rand_double_range(work->random, 10, 60);
    } else if (load->job_mib > 0) {
        load->job_mib = 0;
        work->changes_s += g_rand_double_range(work->random, 120, 1200);
    } else {
        load->job_mib = g_rand_double_range(work->random, 1000, 2500);
        load->allocate_rate = g_rand_double_range(work->random, 60, 400);
        work->changes_s += g_rand_double_range(work->random, 45, 120);
    }
}

static void leave_alone(struct world *)
{
}

static bool is_harmed(const struct world *world)
{
    return world_oom_kills(world) > 0 || world->host_kills > 0;
}

/* Against a VM whose files are all cached and whose allocations never wait. */
static bool is_slowed(const struct workload *work, const struct machine *machine)
{
    double lived_s = machine->now_s - work->started_s;
    return machine->reread_mib < 0.9 * machine->load.reread_rate * lived_s ||
           machine->waited_s > 0.1 * lived_s;
}

struct terms {
    const char *name;
    bool deflate_on_oom;
    double floor_mib;
};

static bool holds(void (*rule)(struct world *), const struct terms *terms, size_t count,
                  unsigned seed)
{
    struct world *world = world_new(seed, HOST_MIB, 0);
    struct workload work[MOST_VMS];
    double start_s = world->now_s, end_s = start_s + (double)count * START_GAP_S + RUN_S;
    size_t started = 0;
    world->rule = rule;
    world->host_use_mib = HOST_USE_MIB;
    while (world->now_s < end_s && !is_harmed(world)) {
        if (started < count && world->now_s >= start_s + (double)started * START_GAP_S)
            work[started++] = start_vm(world, seed, terms->deflate_on_oom, terms->floor_mib);
        for (size_t i = 0; i < started; i++)
            continue_work(&work[i], &world_vm(world, i)->machine.load, world->now_s);
        world_run(world, STEP_S);
    }
    bool held = !is_harmed(world);
    for (size_t i = 0; i < started; i++) {
        held &= !is_slowed(&work[i], &world_vm(world, i)->machine);
        g_rand_free(work[i].random);
    }
    world_free(world);
    return held;
}

static size_t most_vms(void (*rule)(struct world *), const struct terms *terms)
{
    size_t held = 0, failed = MOST_VMS + 1;
    while (held + 1 < failed) {
        size_t count = (held + failed) / 2;
        unsigned seed = 0;
        while (seed < SEEDS && holds(rule, terms, count, seed))
            seed++;
        *(seed == SEEDS ? &held : &failed) = count;
    }
    return held;
}

int main(void)
{
    static const struct terms terms[] = {{"default floor of 1G", false, 0},
                                         {"floor of 512M", false, 512},
                                         {"default floor, deflate-on-oom", true, 0}};
    static const struct {
        const char *name;
        void (*rule)(struct world *);
    } rivals[] = {{"reporting", leave_alone},
                  {"MOM", mom_rule},
                  {"Proxmox", proxmox_rule},
                  {"kvm_balloond", kvm_balloond_rule},
                  {"poller", plain_poller_rule}};
    puts("Most 4G VMs on a simulated 32G host with no kill, and none more than 10% slower");
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
        size_t best = 0, ours = most_vms(nullptr, &terms[i]);
        printf("%s:", terms[i].name);
        for (size_t k = 0; k < G_N_ELEMENTS(rivals); k++) {
            size_t count = most_vms(rivals[k].rule, &terms[i]);
            printf(" %s %zu,", rivals[k].name, count);
            best = MAX(best, count);
        }
        printf(" aerostat %zu: %.2f times the best rival\n", ours, (double)ours / (double)best);
    }
    return 0;
}
