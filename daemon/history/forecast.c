#include "history/forecast.h"

#include <aerostat/regression.h>
#include <glib.h>
#include <math.h>

/* Assumed, unless noted. */
#define HALF_LIFE_DAYS 14.0
#define PATTERN_SHRINKAGE 0.2 /* a ridge penalty, as a share of the weight behind each term */
#define BARRIER_WIDTH_MIB 64  /* above zero, which no fitted size may reach */
#define LEAST_CYCLES 2        /* before a pattern is fitted */
#define PLANNED_SPREADS 1.0   /* measured on business VMs: more prevents nothing */
#define CREST_RATIO 1.25      /* of a pattern's highest element to its mean */

#define WHOLE_DAY_S (0.9 * DAY_S)
#define RISING_SHARE 0.9 /* of pairs of days, for growth to count as steady */
#define LEAST_RISE 0.03  /* of the size over a whole stretch, for a pair to count as rising */

struct forecaster {
    struct regression_workspace *workspace;
    double x[FORECAST_HOURS * DAY_HOURS];
    double y[FORECAST_HOURS];
    double weights[FORECAST_HOURS];
};

/* Evenly spaced, oldest first. A row with no trust is left out. */
struct series {
    size_t count;
    double rows_a_day;
    double mib[FORECAST_HOURS];
    double trust[FORECAST_HOURS];
};

struct terms {
    size_t period; /* one term for each position in the cycle; 0 for none */
    bool with_slope;
};

struct curve {
    double level_mib;
    double pattern_mib[DAY_HOURS];
    double slope_mib_per_day;
    double spread_mib;
};

struct forecaster *forecaster_new(void)
{
    struct forecaster *forecaster = g_new(struct forecaster, 1);
    struct regression_capacity capacity = {.rows = FORECAST_HOURS, .terms = DAY_HOURS};
    forecaster->workspace = regression_workspace_new(&capacity);
    if (!forecaster->workspace)
        g_error("out of memory");
    return forecaster;
}

void forecaster_free(struct forecaster *forecaster)
{
    regression_workspace_free(forecaster->workspace);
    g_free(forecaster);
}

void day_add(struct day *day, double peak_mib, double mean_mib, double covered_s)
{
    if (!(peak_mib > 0 && covered_s > 0))
        return;
    double total_s = day->covered_s + covered_s;
    day->peak_mib = fmaxf(day->peak_mib, (float)peak_mib);
    day->mean_mib += (float)((mean_mib - day->mean_mib) * covered_s / total_s);
    day->covered_s = (float)total_s;
}

static struct regression_data lay_out(struct forecaster *forecaster, const struct series *series,
                                      struct terms terms)
{
    double recency[FORECAST_HOURS];
    regression_recency_weights(REGRESSION_WEIGHTING_EXPONENTIAL,
                               HALF_LIFE_DAYS / M_LN2 * series->rows_a_day, series->count, recency);
    struct regression_data data = {.features = MAX(terms.period + terms.with_slope, 1),
                                   .x = forecaster->x,
                                   .y = forecaster->y,
                                   .weights = forecaster->weights};
    for (size_t i = 0; i < series->count; i++) {
        if (!(series->trust[i] > 0))
            continue;
        double *row = forecaster->x + data.rows * data.features;
        memset(row, 0, data.features * sizeof *row);
        if (terms.period)
            row[i % terms.period] = 1;
        /* In hours: on that scale the penalty leaves the slope as it is. */
        if (terms.with_slope)
            row[terms.period] = -(double)(series->count - 1 - i) * DAY_HOURS / series->rows_a_day;
        forecaster->y[data.rows] = series->mib[i];
        forecaster->weights[data.rows++] = recency[i] * series->trust[i];
    }
    return data;
}

static double spread_mib(const struct regression_data *data, const struct regression_fit *fit)
{
    double squares = 0;
    double total_weight = 0;
    for (size_t i = 0; i < data->rows; i++) {
        double error_mib = data->y[i] - fit->fitted[i];
        squares += data->weights[i] * error_mib * error_mib;
        total_weight += data->weights[i];
    }
    /* Each term fits one row's error away. */
    double free_rows = MAX((double)data->rows - (double)data->features, 1);
    return sqrt(squares / total_weight * (double)data->rows / free_rows);
}

/* Its level is NAN if there is no fit. */
static struct curve fit_curve(struct forecaster *forecaster, const struct series *series,
                              struct terms terms)
{
    struct regression_data data = lay_out(forecaster, series, terms);
    struct regression_params params = regression_defaults(REGRESSION_BARRIER);
    params.kernel = REGRESSION_KERNEL_LOG_BARRIER;
    params.repulsion_side = REGRESSION_SIDE_ABOVE;
    params.repulsion_width = BARRIER_WIDTH_MIB;
    params.repulsion_ratio = 1 - PATTERN_SHRINKAGE / (double)MAX(terms.period, WEEK_DAYS);
    params.tol = 1e-4;
    params.max_iter = 50;

    struct regression_fit fit;
    if (regression_solve(forecaster->workspace, &data, &params, &fit) != REGRESSION_OK)
        return (struct curve){.level_mib = NAN, .spread_mib = NAN};
    struct curve curve = {.level_mib = fit.intercept, .spread_mib = spread_mib(&data, &fit)};
    memcpy(curve.pattern_mib, fit.coef, terms.period * sizeof *fit.coef);
    if (terms.with_slope)
        curve.slope_mib_per_day = fit.coef[terms.period] * DAY_HOURS;
    return curve;
}

/* The period, if there are enough rows to fit its pattern; else 0. */
static size_t usable_period(const struct series *series, size_t period)
{
    size_t rows = 0;
    for (size_t i = 0; i < series->count; i++)
        rows += series->trust[i] > 0;
    return rows >= LEAST_CYCLES * period ? period : 0;
}

/* Days are compared with those a multiple of `stride` later. */
struct stretch {
    size_t days;
    size_t stride;
    size_t least_pairs;
};

/* Mann and Kendall's test. A slope alone would take one step or one spike for growth. */
static bool rises_steadily(const struct series *series, struct stretch stretch)
{
    size_t pairs = 0;
    size_t rising = 0;
    bool ends_rising = false;
    for (size_t late = 0; late < series->count; late++) {
        size_t pairs_before = pairs;
        size_t rising_before = rising;
        for (size_t gap = stretch.stride; gap <= late; gap += stretch.stride) {
            if (!(series->trust[late] > 0 && series->trust[late - gap] > 0))
                continue;
            pairs++;
            double least_rise = LEAST_RISE * (double)gap / (double)stretch.days;
            rising += series->mib[late] > series->mib[late - gap] * (1 + least_rise);
        }
        if (pairs > pairs_before)
            ends_rising = 2 * (rising - rising_before) > pairs - pairs_before;
    }
    return pairs >= stretch.least_pairs && ends_rising &&
           (double)rising >= RISING_SHARE * (double)pairs;
}

struct growth {
    double mib_per_day;
    size_t days; /* for which it has lasted */
};

/* Over the longest stretch of whole days, up to today, that rises steadily. */
static struct growth find_growth(struct forecaster *forecaster, const struct day *days,
                                 bool of_peaks)
{
    /* Each has a day to spare, as today is not whole. The second sees through a weekly pattern. */
    static const struct stretch stretches[] = {
        {FORECAST_DAYS, 1, 190},
        {FORECAST_DAYS, WEEK_DAYS, 21},
        {15, 1, 55},
        {10, 1, 28},
        {7, 1, 15},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stretches); i++) {
        struct series series = {.count = FORECAST_DAYS, .rows_a_day = 1};
        for (size_t day = FORECAST_DAYS - stretches[i].days; day < FORECAST_DAYS; day++) {
            series.mib[day] = of_peaks ? days[day].peak_mib : days[day].mean_mib;
            series.trust[day] = days[day].covered_s >= WHOLE_DAY_S;
        }
        if (rises_steadily(&series, stretches[i])) {
            struct terms terms = {usable_period(&series, WEEK_DAYS), .with_slope = true};
            double slope = fit_curve(forecaster, &series, terms).slope_mib_per_day;
            return (struct growth){MAX(slope, 0), stretches[i].days - 1};
        }
    }
    return (struct growth){};
}

static void fill_pattern(const struct curve *curve, size_t fitted_period, size_t period,
                         double *ret_pattern_mib)
{
    for (size_t i = 0; i < period; i++)
        ret_pattern_mib[i] = fitted_period ? curve->level_mib + curve->pattern_mib[i] : NAN;
}

struct forecast forecast_days(struct forecaster *forecaster, const struct day days[FORECAST_DAYS])
{
    /* A leak shows best in the means, and a job that grows with its data in the peaks. */
    struct growth growth = find_growth(forecaster, days, false);
    struct growth peak_growth = find_growth(forecaster, days, true);
    if (peak_growth.mib_per_day > growth.mib_per_day)
        growth = peak_growth;

    struct forecast forecast = {.growth_mib_per_day = growth.mib_per_day,
                                .growing_days = (double)growth.days,
                                .peak_mib = NAN};
    struct series peaks = {.count = FORECAST_DAYS, .rows_a_day = 1};
    for (size_t i = 0; i < FORECAST_DAYS; i++) {
        if (!(days[i].covered_s > 0))
            continue;
        size_t growing_days = MIN(FORECAST_DAYS - 1 - i, growth.days);
        peaks.mib[i] = days[i].peak_mib + growth.mib_per_day * (double)growing_days;
        peaks.trust[i] = fmin(days[i].covered_s / DAY_S, 1);
        forecast.peak_mib = fmax(forecast.peak_mib, peaks.mib[i]);
        forecast.covered_s += peaks.trust[i] * DAY_S;
    }

    size_t period = usable_period(&peaks, WEEK_DAYS);
    struct curve curve = fit_curve(forecaster, &peaks, (struct terms){.period = period});
    fill_pattern(&curve, period, WEEK_DAYS, forecast.weekly_mib);
    forecast.spread_mib = curve.spread_mib;
    forecast.expected_mib = curve.level_mib;
    for (size_t i = 0; i < period; i++)
        forecast.expected_mib = fmax(forecast.expected_mib, forecast.weekly_mib[i]);
    return forecast;
}

void forecast_hours(struct forecaster *forecaster, const float peaks_mib[FORECAST_HOURS],
                    double ret_daily_mib[DAY_HOURS])
{
    struct series series = {.count = FORECAST_HOURS, .rows_a_day = DAY_HOURS};
    for (size_t i = 0; i < FORECAST_HOURS; i++) {
        series.mib[i] = peaks_mib[i];
        series.trust[i] = peaks_mib[i] > 0;
    }
    size_t period = usable_period(&series, DAY_HOURS);
    struct curve curve = {};
    if (period)
        curve = fit_curve(forecaster, &series, (struct terms){.period = period});
    fill_pattern(&curve, period, DAY_HOURS, ret_daily_mib);
}

double forecast_peak_mib(const struct forecast *forecast)
{
    double likely_mib = forecast->expected_mib + PLANNED_SPREADS * forecast->spread_mib;
    return fmax(forecast->peak_mib, likely_mib);
}

double forecast_growth_mib(const struct forecast *forecast)
{
    return forecast->growth_mib_per_day * forecast->growing_days;
}

double forecast_days_until(const struct forecast *forecast, double limit_mib)
{
    if (!(forecast->growth_mib_per_day > 0))
        return INFINITY;
    return fmax(limit_mib - forecast->expected_mib, 0) / forecast->growth_mib_per_day;
}

int pattern_crest(const double *pattern_mib, size_t period)
{
    size_t highest = 0;
    double sum_mib = 0;
    for (size_t i = 0; i < period; i++) {
        sum_mib += pattern_mib[i];
        if (pattern_mib[i] > pattern_mib[highest])
            highest = i;
    }
    return pattern_mib[highest] > CREST_RATIO * sum_mib / (double)period ? (int)highest : -1;
}
