/* Forecasts memory use by the clock: a daily pattern, a weekly pattern and slow growth, each from
 * the barrier regression with recency weights. No I/O. Sizes are MiB. */
#pragma once

#include <stddef.h>

constexpr int HOUR_S = 3600;
constexpr int DAY_S = 86400;
constexpr int DAY_HOURS = 24;
constexpr int WEEK_DAYS = 7;
constexpr int FORECAST_DAYS = 28;
constexpr int FORECAST_HOURS = 14 * DAY_HOURS;

/* All zeros for a day without data. */
struct day {
    float peak_mib;
    float mean_mib;
    float covered_s;
};

/* Element i of a pattern is for inputs i, i + period, and so on. It is NAN if there are too few. */
struct forecast {
    double covered_s;
    double growth_mib_per_day;    /* 0 unless use has risen steadily */
    double growing_days;          /* for which that has lasted */
    double peak_mib;              /* the highest seen, with the growth since then */
    double weekly_mib[WEEK_DAYS]; /* each weekday's expected peak, at today's level */
    double expected_mib;          /* the expected peak of the busiest weekday */
    double spread_mib;            /* how far a day's peak strays from the expected one */
};

struct forecaster;

struct forecaster *forecaster_new(void);
void forecaster_free(struct forecaster *forecaster);

void day_add(struct day *day, double peak_mib, double mean_mib, double covered_s);

/* The last day is today. Without any data, `covered_s` is 0 and the sizes are NAN. */
struct forecast forecast_days(struct forecaster *forecaster, const struct day days[FORECAST_DAYS]);

/* The expected peak of each hour of the day. An input of 0 is an hour without data. */
void forecast_hours(struct forecaster *forecaster, const float peaks_mib[FORECAST_HOURS],
                    double ret_daily_mib[DAY_HOURS]);

/* The peak to plan for at today's level. It is never below one that was seen. */
double forecast_peak_mib(const struct forecast *forecast);

/* The growth to plan for: it goes on for as long again as it has lasted. On business VMs, a week's
 * steady rise mostly stops or turns back. */
double forecast_growth_mib(const struct forecast *forecast);

/* Days until the expected peak reaches the limit by growth; INFINITY without growth. */
double forecast_days_until(const struct forecast *forecast, double limit_mib);

/* The element that stands out above the rest of a pattern, or -1. */
int pattern_crest(const double *pattern_mib, size_t period);
