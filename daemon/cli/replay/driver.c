#include "cli/replay/driver.h"

#define HOST_BYTES (16 * LARGEST_SIZE_BYTES)

void driver_init(struct driver *driver, const struct config *config,
                 const enum forecast_model *model)
{
    struct host_policy policy = config_host_policy(config, HOST_BYTES);
    policy.budget_bytes = UNKNOWN;
    *driver = (struct driver){
        .controller = controller_new(&policy), .model = model, .interval_s = policy.interval_s};
}

void driver_clear(struct driver *driver)
{
    controller_free(driver->controller);
}

static void describe_guest(struct driver *driver, const struct step *step, double now_s)
{
    struct vm_policy policy = step->policy;
    policy.warmup_s = 0;
    if (driver->model)
        policy.forecast.model = *driver->model;
    struct vm_facts facts = {.configured_bytes = step->maximum_bytes,
                             .maximum_bytes = step->maximum_bytes,
                             .driver = DRIVER_BOUND,
                             .deflate_on_oom_offered = true,
                             .deflate_on_oom = true};
    if (driver->guest) {
        guest_update(driver->guest, &policy, &facts, now_s);
        guest_notify(driver->guest, EVENT_HOTPLUG, now_s);
        return;
    }
    driver->guest = guest_new(driver->controller, &policy, &facts, now_s);
}

int64_t driver_step(struct driver *driver, const struct step *step)
{
    struct host_reading host = {
        .total_bytes = HOST_BYTES, .available_bytes = HOST_BYTES, .unix_s = step->time_s};
    double now_s = (double)++driver->ticks * driver->interval_s;
    if (step->maximum_changed)
        describe_guest(driver, step, now_s);

    struct sample sample = blank_sample(SAMPLE_FRESH, now_s);
    sample.actual_before_bytes = sample.actual_after_bytes = step->maximum_bytes;
    sample.available_bytes = max_bytes(step->maximum_bytes - step->used_bytes, 0);
    sample.imagined_bytes = step->maximum_changed ? UNKNOWN : driver->size_bytes;
    guest_observe(driver->guest, &sample);
    controller_tick(driver->controller, &host, now_s);

    int64_t target_bytes = guest_report(driver->guest).target_bytes;
    driver->size_bytes = target_bytes == UNKNOWN ? step->maximum_bytes : target_bytes;
    return driver->size_bytes;
}
