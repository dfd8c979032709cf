/* Relief for a ballooned guest that is hurting, and the wait before it is shrunk again. */
#pragma once

#include "control/backoff.h"
#include "control/balloon.h"
#include "control/controller.h"
#include "control/excess.h"
#include "control/reading.h"

struct relief {
    enum distress cause; /* of the last episode */
    double signalled_s;
    double stepped_s;
    int64_t step_bytes;
    int64_t size_bytes; /* to give, as far as the budget allows */
    int64_t safe_bytes; /* just above the size that hurt: not even a shortage goes below it */
    struct backoff backoff;
    struct excess swapping;
};

/* What these figures show, if anything. It also learns how much swapping is usual. */
enum distress relief_diagnose(struct relief *relief, const struct reading *reading,
                              const struct vm_policy *policy, bool ballooned);

/* Starts an episode, or takes its next, larger step. */
void relief_escalate(struct relief *relief, enum distress cause, const struct balloon *balloon,
                     const struct vm_policy *policy, double now_s);

/* Drops the sizes once the back-off is over. */
void relief_expire(struct relief *relief, double now_s);

bool relief_under_way(const struct relief *relief, double now_s);
