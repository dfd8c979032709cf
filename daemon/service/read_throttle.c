#include "service/read_throttle.h"

#include <math.h>

#define RETRY_S 5.0

bool read_throttle_may_be_on(const struct read_throttle *throttle, const struct vm *vm)
{
    bool is_lifted = throttle->asked_bytes_per_s == 0 && !vm->read_limit.is_changing &&
                     !vm->read_limit.has_failed;
    return throttle->may_be_in_force && !is_lifted;
}

/* A hypervisor that may have no limit to lift, and keeps refusing, is asked ever less often. */
static bool is_retry_due(const struct read_throttle *throttle, const struct vm *vm, double now_s)
{
    double failing_s = throttle->may_be_in_force ? 0 : throttle->asked_s - throttle->first_asked_s;
    return vm->read_limit.has_failed && now_s >= throttle->asked_s + fmax(failing_s, RETRY_S);
}

void read_throttle_follow(struct read_throttle *throttle, struct vm *vm, int64_t bytes_per_s,
                          double now_s)
{
    throttle->may_be_in_force = bytes_per_s > 0 || read_throttle_may_be_on(throttle, vm);
    if (throttle->first_asked_s == 0 || bytes_per_s != throttle->asked_bytes_per_s)
        throttle->first_asked_s = now_s;
    else if (!is_retry_due(throttle, vm, now_s))
        return;
    throttle->asked_bytes_per_s = bytes_per_s;
    throttle->asked_s = now_s;
    vm->operations->limit_reads(vm, bytes_per_s);
}
