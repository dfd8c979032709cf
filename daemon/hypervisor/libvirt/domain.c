#include "hypervisor/libvirt/domain.h"

#include "host/clock.h"
#include "hypervisor/backend.h"
#include "hypervisor/libvirt/calls.h"
#include "hypervisor/system.h"
#include "workers/timer.h"

#include <libvirt/virterror.h>

/* Some changes to a definition send no event. */
#define REDESCRIBE_GAP_S 10.0

/* At most one job of each kind is out at a time, so a domain that hangs ties up three threads. */
struct domain {
    struct vm vm; /* first, so that the operations can find their domain */
    struct domain_context *context;
    char *uuid;
    struct description description;
    struct freshness_tracker tracker;
    struct system_detector detector;
    struct activity activity;
    bool appeared;
    bool tried;

    struct look *look;
    double described_s;
    bool wants_description;
    bool wants_sample;
    bool wants_period_cleared;
    bool with_disk_counters;
    int64_t resting_bytes; /* see struct sample_request */
    double sample_requested_s;
    struct event *sample_timer;

    struct resize *resize;
    int64_t unsent_bytes; /* 0 if nothing waits */
    bool owes_resized;
    struct event *resize_timer;

    struct limit *limit;
    int64_t read_limit_bytes_per_s; /* the latest that was asked for */
};

/* A worker touches nothing of the domain: it may be gone before the call returns. */
struct domain_job {
    struct job job;
    struct domain *domain; /* for the loop alone; null once it is gone */
    struct connection_pool *pool;
    char *uuid;
};

struct look {
    struct domain_job base;
    bool describes;
    bool samples;
    bool clears_period;
    bool outdated; /* by an event: its sample no longer describes the guest */
    bool balloon_moved;
    struct sample_request request;
    struct freshness_tracker tracker;

    bool described;
    struct description description;
    struct activity activity;
    struct sample sample;
    struct virtio_mem_reading virtio_mem; /* the last known, until it is read again */
};

struct resize {
    struct domain_job base;
    struct memory_order order;
    char *error;
};

struct limit {
    struct domain_job base;
    int64_t bytes_per_s;
    struct read_limit result;
};

static void start_due_jobs(struct domain *domain);

static void submit(struct domain *domain, struct domain_job *base, struct job job)
{
    *base =
        (struct domain_job){job, domain, pool_ref(domain->context->pool), g_strdup(domain->uuid)};
    workers_submit(domain->context->workers, &base->job);
}

static void free_job(struct domain_job *base)
{
    pool_unref(base->pool);
    g_free(base->uuid);
    g_free(base);
}

static void outdate_sample(struct domain *domain)
{
    freshness_forget(&domain->tracker);
    if (domain->look)
        domain->look->outdated = true;
}

static void note_balloon_move(struct domain *domain)
{
    domain->resting_bytes = 0;
    if (domain->look)
        domain->look->balloon_moved = true;
}

static void run_look(struct job *job)
{
    struct look *look = (struct look *)job;
    struct connection_pool *pool = look->base.pool;
    virDomainPtr domain = pool_take_domain(pool, look->base.uuid);
    if (!domain)
        return;
    if (look->describes)
        look->described = describe_domain(domain, pool_uri(pool), &look->description);
    if (look->described)
        look->virtio_mem = look->description.live.virtio_mem;
    /* Every time: a migration sends no event, and would hold a refresh up for 30 s. */
    look->activity = domain_activity(domain);
    look->request.can_answer = look->activity.obstacle == OBSTACLE_NONE;
    if (look->samples)
        look->sample = sample_domain(domain, &look->request);
    else if (look->clears_period && look->request.can_answer)
        clear_own_period(domain);
    if (look->samples && look->virtio_mem.block_bytes > 0)
        read_virtio_mem(domain, &look->virtio_mem);
    pool_return_domain(pool, domain);
}

/* libvirt does not say what the driver accepted, and asking QEMU would taint the domain. Only a
 * bound driver answers, and Linux accepts what it is offered. */
static struct vm_facts facts_of(const struct domain *domain)
{
    const struct definition *live = &domain->description.live;
    enum guest_system system = live->is_windows ? SYSTEM_WINDOWS : domain->detector.system;
    return (struct vm_facts){
        .configured_bytes = domain->description.configured_bytes,
        .maximum_bytes = live->maximum_bytes,
        .virtio_mem_bytes = live->virtio_mem_bytes,
        .obstacle = live->obstacle ? live->obstacle : domain->activity.obstacle,
        .driver = domain->detector.has_answered ? DRIVER_BOUND : DRIVER_UNKNOWN,
        .deflate_on_oom_offered = live->autodeflate,
        .deflate_on_oom = live->autodeflate && system == SYSTEM_LINUX,
        .system = system,
        .has_free_page_reporting = live->free_page_reporting && system == SYSTEM_LINUX,
        .has_several_numa_nodes = live->has_several_numa_nodes,
        .is_openstack = live->is_openstack,
    };
}

static void notify_facts(struct domain *domain)
{
    const struct hypervisor_listener *listener = &domain->context->listener;
    const struct definition *live = &domain->description.live;
    struct vm *vm = &domain->vm;
    struct vm_facts facts = facts_of(domain);
    virtio_mem_describe_balloon(&vm->virtio_mem, &facts,
                                live->unpinned_obstacle ? live->unpinned_obstacle
                                                        : domain->activity.obstacle);
    facts = virtio_mem_facts(&vm->virtio_mem);
    bool hotplugged = facts.maximum_bytes != vm->facts.maximum_bytes ||
                      facts.virtio_mem_bytes != vm->facts.virtio_mem_bytes;
    bool changed = vm->pid != domain->description.pid;
    vm->pid = domain->description.pid;
    vm->setup = domain->description.setup;
    changed |= vm_set_facts(vm, &facts);
    changed |= vm_set_name(vm, domain->description.name);
    changed |= vm_set_settings(vm, (void *)live->settings->data, live->settings->len);

    if (!domain->appeared) {
        domain->appeared = true;
        listener->appeared(listener->context, vm);
    } else if (changed) {
        listener->changed(listener->context, vm);
        if (hotplugged)
            listener->happened(listener->context, vm, EVENT_HOTPLUG);
    }
}

static void deliver_sample(struct domain *domain, struct sample sample)
{
    sample.requested_s = domain->sample_requested_s;
    sample.received_s = clock_now_s();
    system_correct_sample(domain->vm.facts.system, &sample);
    domain->wants_sample = false;
    event_del(domain->sample_timer);
    domain->context->listener.sampled(domain->context->listener.context, &domain->vm, &sample);
}

/* A new libvirtd may give out an id again, and a remote domain has no pid. */
static bool is_another_qemu(const struct description *old, const struct description *new)
{
    return old->id != new->id || (old->pid && new->pid && old->pid != new->pid);
}

/* It was stopped and started while no events came. Nothing meant for the old QEMU may reach this.
 */
static void start_over(struct domain *domain)
{
    domain_retire(domain);
    domain->appeared = false;
    domain->detector = (struct system_detector){};
    domain->vm.virtio_mem = (struct virtio_mem){};
    domain->wants_sample = domain->owes_resized = false;
    domain->unsent_bytes = 0;
    event_del(domain->sample_timer);
    event_del(domain->resize_timer);
    outdate_sample(domain);
}

static void learn_from_sample(struct domain *domain, const struct look *look)
{
    const struct sample *sample = &look->sample;
    bool is_fresh = sample->freshness == SAMPLE_FRESH;
    bool is_resting = is_fresh && !look->balloon_moved &&
                      sample->actual_before_bytes == sample->actual_after_bytes;
    domain->tracker = look->tracker;
    domain->resting_bytes = is_resting ? sample->actual_after_bytes : 0;
    domain->wants_period_cleared = is_fresh || sample->freshness == SAMPLE_UNPROVEN;
    if (sample->freshness != SAMPLE_FAILED)
        system_observe(&domain->detector, &look->tracker.latest, is_fresh);
}

/* A migration or a saved image brings our last requested size along, and no record of it. */
static void follow_virtio_mem(struct domain *domain, struct look *look, bool sampled)
{
    struct virtio_mem *memory = &domain->vm.virtio_mem;
    virtio_mem_observe(memory, &look->virtio_mem);
    if (!domain->appeared)
        virtio_mem_recall(memory, domain->description.defined_requested_bytes);
    look->sample.requested_s = domain->sample_requested_s;
    look->sample.received_s = clock_now_s();
    if (sampled)
        virtio_mem_complete_sample(memory, &look->sample);
}

static void finish_look(struct job *job)
{
    struct look *look = (struct look *)job;
    struct domain *domain = look->base.domain;
    if (!domain)
        return;
    domain->tried = true;
    domain->activity = look->activity;
    if (look->described) {
        if (domain->appeared && is_another_qemu(&domain->description, &look->description))
            start_over(domain);
        struct description old = domain->description;
        domain->description = look->description;
        look->description = old;
    }
    bool sampled = look->samples && !look->outdated;
    if (sampled)
        learn_from_sample(domain, look);
    follow_virtio_mem(domain, look, sampled);
    if (domain->description.name)
        notify_facts(domain);
    if (sampled && domain->wants_sample)
        deliver_sample(domain, look->sample);

    domain->look = nullptr;
    if (look->describes && !look->described)
        domain->described_s = 0; /* domain_poll() tries again. */
    start_due_jobs(domain);
}

static void free_look(struct job *job)
{
    struct look *look = (struct look *)job;
    description_clear(&look->description);
    free_job(&look->base);
}

static void start_look(struct domain *domain)
{
    double now_s = clock_now_s();
    struct look *look = domain->look = g_new0(struct look, 1);
    look->describes = domain->wants_description || now_s >= domain->described_s + REDESCRIBE_GAP_S;
    look->samples = domain->wants_sample;
    look->clears_period = domain->wants_period_cleared;
    look->activity = domain->activity;
    look->tracker = domain->tracker;
    look->virtio_mem = domain->vm.virtio_mem.device;
    look->sample = blank_sample(SAMPLE_FAILED, 0);
    look->request = (struct sample_request){.tracker = &look->tracker,
                                            .resting_bytes = domain->resting_bytes,
                                            .with_disk_counters = domain->with_disk_counters};

    domain->wants_description = domain->wants_period_cleared = false;
    if (look->describes)
        domain->described_s = now_s;
    submit(domain, &look->base, (struct job){run_look, finish_look, free_look});
}

static void run_resize(struct job *job)
{
    struct resize *resize = (struct resize *)job;
    virDomainPtr domain = pool_take_domain(resize->base.pool, resize->base.uuid);
    resize->error =
        domain ? resize_domain(domain, resize->order) : g_strdup(virGetLastErrorMessage());
    if (domain)
        pool_return_domain(resize->base.pool, domain);
}

static void deliver_resized(struct domain *domain, const char *error)
{
    domain->owes_resized = false;
    event_del(domain->resize_timer);
    domain->context->listener.resized(domain->context->listener.context, &domain->vm, error);
}

static void finish_resize(struct job *job)
{
    struct resize *resize = (struct resize *)job;
    struct domain *domain = resize->base.domain;
    if (!domain)
        return;
    domain->resize = nullptr;
    virtio_mem_answered(&domain->vm.virtio_mem, clock_now_s());
    note_balloon_move(domain);
    if (domain->owes_resized && domain->unsent_bytes == 0)
        deliver_resized(domain, resize->error);
    start_due_jobs(domain);
}

static void free_resize(struct job *job)
{
    struct resize *resize = (struct resize *)job;
    g_free(resize->error);
    free_job(&resize->base);
}

static void run_limit(struct job *job)
{
    struct limit *limit = (struct limit *)job;
    virDomainPtr domain = pool_take_domain(limit->base.pool, limit->base.uuid);
    limit->result.has_failed = !domain;
    if (!domain)
        return;
    limit->result = limit_domain_reads(domain, limit->bytes_per_s);
    pool_return_domain(limit->base.pool, domain);
}

static void finish_limit(struct job *job)
{
    struct limit *limit = (struct limit *)job;
    struct domain *domain = limit->base.domain;
    if (!domain)
        return;
    domain->limit = nullptr;
    domain->vm.read_limit = limit->result;
    domain->vm.read_limit.is_changing = limit->bytes_per_s != domain->read_limit_bytes_per_s;
    start_due_jobs(domain);
}

static void free_limit(struct job *job)
{
    free_job((struct domain_job *)job);
}

static void start_due_jobs(struct domain *domain)
{
    if (domain->vm.read_limit.is_changing && !domain->limit) {
        domain->limit = g_new0(struct limit, 1);
        domain->limit->bytes_per_s = domain->read_limit_bytes_per_s;
        submit(domain, &domain->limit->base, (struct job){run_limit, finish_limit, free_limit});
    }
    if (domain->unsent_bytes > 0 && !domain->resize) {
        domain->resize = g_new0(struct resize, 1);
        domain->resize->order =
            virtio_mem_order(&domain->vm.virtio_mem, domain->unsent_bytes, clock_now_s());
        domain->unsent_bytes = 0;
        submit(domain, &domain->resize->base, (struct job){run_resize, finish_resize, free_resize});
        workers_hurry(domain->context->workers, &domain->resize->base.job);
    }
    /* libvirtd does one thing to a domain at a time, and a resize must not wait for tidying. */
    bool tidies = domain->wants_period_cleared && !domain->resize;
    if ((domain->wants_sample || domain->wants_description || tidies) && !domain->look)
        start_look(domain);
}

static void request_sample(struct vm *vm, bool with_disk_counters)
{
    struct domain *domain = (struct domain *)vm;
    domain->wants_sample = true;
    domain->with_disk_counters = with_disk_counters;
    domain->sample_requested_s = clock_now_s();
    timer_set(domain->sample_timer, EXCHANGE_TIMEOUT_S);
    start_due_jobs(domain);
}

static void request_resize(struct vm *vm, int64_t target_bytes)
{
    struct domain *domain = (struct domain *)vm;
    domain->unsent_bytes = target_bytes;
    domain->owes_resized = true;
    timer_set(domain->resize_timer, EXCHANGE_TIMEOUT_S);
    start_due_jobs(domain);
}

static void request_read_limit(struct vm *vm, int64_t bytes_per_s)
{
    struct domain *domain = (struct domain *)vm;
    domain->read_limit_bytes_per_s = bytes_per_s;
    vm->read_limit.is_changing = true;
    start_due_jobs(domain);
}

static void on_sample_timeout(evutil_socket_t, short, void *context)
{
    outdate_sample(context);
    deliver_sample(context, blank_sample(SAMPLE_FAILED, 0));
}

static void on_resize_timeout(evutil_socket_t, short, void *context)
{
    deliver_resized(context, "libvirt does not answer; the domain gets the target when it does");
}

struct domain *domain_new(struct domain_context *context, const char *uuid)
{
    static const struct vm_operations operations = {request_sample, request_resize,
                                                    request_read_limit};
    struct domain *domain = g_new(struct domain, 1);
    *domain = (struct domain){
        .vm = {.operations = &operations,
               .backend = "libvirt",
               .key = g_strconcat("libvirt:", uuid, nullptr)},
        .context = context,
        .uuid = g_strdup(uuid),
        .sample_timer = evtimer_new(context->loop, on_sample_timeout, domain),
        .resize_timer = evtimer_new(context->loop, on_resize_timeout, domain),
    };
    domain_recheck(domain);
    return domain;
}

void domain_free(void *data)
{
    struct domain *domain = data;
    if (domain->look)
        domain->look->base.domain = nullptr;
    if (domain->resize)
        domain->resize->base.domain = nullptr;
    if (domain->limit)
        domain->limit->base.domain = nullptr;
    event_free(domain->sample_timer);
    event_free(domain->resize_timer);
    description_clear(&domain->description);
    vm_clear(&domain->vm);
    g_free(domain->uuid);
    g_free(domain);
}

void domain_retire(struct domain *domain)
{
    if (domain->appeared)
        domain->context->listener.vanished(domain->context->listener.context, &domain->vm);
}

void domain_recheck(struct domain *domain)
{
    domain->wants_description = true;
    outdate_sample(domain);
    start_due_jobs(domain);
}

void domain_notify(struct domain *domain, enum vm_event event)
{
    if (event == EVENT_RESET) {
        system_note_reset(&domain->detector);
        virtio_mem_note_reset(&domain->vm.virtio_mem, clock_now_s());
    }
    if (event == EVENT_BALLOON_MOVED)
        note_balloon_move(domain);
    else
        outdate_sample(domain);
    if (domain->appeared)
        domain->context->listener.happened(domain->context->listener.context, &domain->vm, event);
}

void domain_poll(struct domain *domain)
{
    domain->wants_description |= domain->described_s == 0 || domain->activity.ends_silently;
    start_due_jobs(domain);
}

bool domain_tried(const struct domain *domain)
{
    return domain->tried;
}
