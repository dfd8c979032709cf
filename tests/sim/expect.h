/* What the simulator's tests share. */
#pragma once

#include "sim/scenarios.h"
#include "unit/suite.h"

#define expect_between(value, low, high)                                                     \
    ck_assert_msg((value) >= (low) && (value) <= (high), #value " is %g, not from %g to %g", \
                  (double)(value), (double)(low), (double)(high))

/* Frees a world in which no rule was broken and nothing was killed. */
#define expect_no_harm(world)                                                       \
    do {                                                                            \
        ck_assert_msg((world)->findings.count == 0, "%s", (world)->findings.first); \
        ck_assert_int_eq(world_oom_kills(world), 0);                                \
        ck_assert_int_eq((world)->host_kills, 0);                                   \
        world_free(world);                                                          \
    } while (0)
