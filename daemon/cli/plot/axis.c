#include "cli/plot/axis.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#define WANTED_TICKS 8
#define MINUTE_S 60.0
#define DAY_S 86400.0
#define LEAST_RELATIVE_WIDTH 1e-12

void axis_include(struct axis *axis, double value)
{
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

void axis_widen(struct axis *axis, double low_share, double high_share)
{
    if (axis->high - axis->low <= fabs(axis->high) * LEAST_RELATIVE_WIDTH) {
        double half_width = axis->kind == AXIS_TIME ? 1 : fmax(fabs(axis->high) / 10, 1);
        axis->low -= half_width;
        axis->high += half_width;
    }
    double width = axis->high - axis->low;
    axis->low -= width * low_share;
    axis->high += width * high_share;
}

double axis_position(const struct axis *axis, double value)
{
    return fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    double leading = least / power;
    return power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

static double round_time_step_s(double least_s)
{
    static const double steps_s[] = {1,   2,   5,    10,   15,   30,    60,    120,   300,
                                     600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY_S};
    for (size_t i = 0; i < G_N_ELEMENTS(steps_s); i++)
        if (steps_s[i] >= least_s)
            return steps_s[i];
    return DAY_S * round_step(least_s / DAY_S);
}

static void label_time(struct tick *tick, double step_s, gboolean with_date)
{
    time_t seconds = (time_t)tick->value;
    struct tm date = {};
    gmtime_r(&seconds, &date);
    if (step_s >= DAY_S)
        strftime(tick->label, sizeof tick->label, "%Y-%m-%d", &date);
    else if (step_s < MINUTE_S)
        strftime(tick->label, sizeof tick->label, "%H:%M:%S", &date);
    else if (with_date || fmod(tick->value, DAY_S) == 0)
        strftime(tick->label, sizeof tick->label, "%b %-d %H:%M", &date);
    else
        strftime(tick->label, sizeof tick->label, "%H:%M", &date);
}

size_t axis_ticks(const struct axis *axis, struct tick ret_ticks[MOST_TICKS])
{
    double least = (axis->high - axis->low) / WANTED_TICKS;
    double step = axis->kind == AXIS_TIME ? round_time_step_s(least) : round_step(least);
    double first = ceil(axis->low / step);
    size_t count = 0;
    for (; count < MOST_TICKS && (first + (double)count) * step <= axis->high; count++) {
        struct tick *tick = &ret_ticks[count];
        tick->value = (first + (double)count) * step;
        if (axis->kind == AXIS_TIME)
            label_time(tick, step, count == 0);
        else
            snprintf(tick->label, sizeof tick->label, "%.11g", tick->value);
    }
    return count;
}
