/* The forecast by the clock, and the size that follows from it. */
#include "history/sizing.h"
#include "suite.h"

#include <glib.h>
#include <math.h>

static struct forecast forecast_of(const double peaks_mib[FORECAST_DAYS])
{
    struct day days[FORECAST_DAYS] = {};
    for (size_t i = 0; i < FORECAST_DAYS; i++)
        day_add(&days[i], peaks_mib[i], peaks_mib[i] * 0.8, DAY_S);
    struct forecaster *forecaster = forecaster_new();
    struct forecast forecast = forecast_days(forecaster, days);
    forecaster_free(forecaster);
    return forecast;
}

START_TEST(a_leak_has_a_date)
{
    static const size_t leaking_days[] = {28, 15, 7};
    double peaks_mib[FORECAST_DAYS];
    for (size_t i = 0; i < FORECAST_DAYS; i++)
        peaks_mib[i] = 3000 - 50 * (double)MIN(FORECAST_DAYS - 1 - i, leaking_days[_i] - 1);
    struct forecast forecast = forecast_of(peaks_mib);
    ck_assert_double_eq_tol(forecast.growth_mib_per_day, 50, 2);
    ck_assert_double_eq_tol(forecast_days_until(&forecast, 4000), 20, 1.5);
    ck_assert_double_eq_tol(forecast_peak_mib(&forecast), 3000, 60);
    ck_assert_double_eq_tol(forecast_growth_mib(&forecast),
                            peaks_mib[FORECAST_DAYS - 1] - peaks_mib[0], 60);
}
END_TEST

START_TEST(growth_shows_through_a_weekly_job)
{
    double peaks_mib[FORECAST_DAYS];
    for (size_t i = 0; i < FORECAST_DAYS; i++)
        peaks_mib[i] =
            1000 + 10 * (double)i + (i % WEEK_DAYS == 2 || i % WEEK_DAYS == 3 ? 2000 : 0);
    struct forecast forecast = forecast_of(peaks_mib);
    ck_assert_double_eq_tol(forecast.growth_mib_per_day, 10, 2);
    ck_assert_double_gt(forecast.weekly_mib[2], 2 * forecast.weekly_mib[0]);
    ck_assert_double_ge(forecast_peak_mib(&forecast), 3240);
}
END_TEST

START_TEST(a_step_or_a_mended_leak_is_not_growth)
{
    double step_mib[FORECAST_DAYS];
    double mended_mib[FORECAST_DAYS];
    for (int i = 0; i < FORECAST_DAYS; i++) {
        step_mib[i] = i < _i ? 1000 : 2000;
        mended_mib[i] = 1000 + 50 * (i < _i ? i : 0);
    }
    ck_assert_double_eq(forecast_of(step_mib).growth_mib_per_day, 0);
    ck_assert_double_eq(forecast_of(mended_mib).growth_mib_per_day, 0);
}
END_TEST

START_TEST(a_nightly_job_is_the_crest_of_the_day)
{
    float peaks_mib[FORECAST_HOURS];
    for (size_t i = 0; i < FORECAST_HOURS; i++)
        peaks_mib[i] = i % 17 == 0 ? 0.0F : i % DAY_HOURS == 5 ? 2000.0F : 600.0F;
    struct forecaster *forecaster = forecaster_new();
    double daily_mib[DAY_HOURS];
    forecast_hours(forecaster, peaks_mib, daily_mib);
    ck_assert_int_eq(pattern_crest(daily_mib, DAY_HOURS), 5);
    ck_assert_double_eq_tol(daily_mib[6], 600, 30);

    memset(peaks_mib, 0, (FORECAST_HOURS - DAY_HOURS) * sizeof *peaks_mib);
    forecast_hours(forecaster, peaks_mib, daily_mib);
    ck_assert_int_eq(pattern_crest(daily_mib, DAY_HOURS), -1);
    forecaster_free(forecaster);
}
END_TEST

START_TEST(without_a_day_of_history_there_is_no_size)
{
    struct day days[FORECAST_DAYS] = {};
    struct forecaster *forecaster = forecaster_new();
    for (int hours = 0; hours <= DAY_HOURS; hours++) {
        struct forecast forecast = forecast_days(forecaster, days);
        ck_assert(isnan(recommended_mib(&forecast, &forecast)) == (hours < DAY_HOURS));
        day_add(&days[FORECAST_DAYS - 1], 1024, 900, HOUR_S);
    }
    forecaster_free(forecaster);
}
END_TEST

START_TEST(any_size_covers_every_peak_and_noise_is_rarely_growth)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    int growing = 0;
    for (int round = 0; round < 300; round++) {
        double level_mib = exp2(g_rand_double_range(random, 5, 20));
        double peaks_mib[FORECAST_DAYS] = {};
        double highest_mib = 0;
        for (int i = g_rand_int_range(random, 0, FORECAST_DAYS); i < FORECAST_DAYS; i++) {
            peaks_mib[i] = ceil(level_mib * (1 - log(1 - g_rand_double(random))));
            highest_mib = fmax(highest_mib, peaks_mib[i]);
        }
        struct forecast forecast = forecast_of(peaks_mib);
        double size_mib = recommended_mib(&forecast, &forecast);
        ck_assert_double_ge(size_mib, highest_mib / 0.88);
        growing += forecast.growth_mib_per_day > 0;
        if (forecast.growth_mib_per_day == 0)
            ck_assert_double_le(size_mib, 2 * highest_mib + 896);
    }
    ck_assert_int_le(growing, 3);
}
END_TEST

START_TEST(room_for_a_spike_is_counted_from_the_usual_peak)
{
    double peaks_mib[FORECAST_DAYS];
    for (size_t i = 0; i < FORECAST_DAYS; i++)
        peaks_mib[i] = 1000;
    struct forecast steady = forecast_of(peaks_mib);
    ck_assert_double_eq(recommended_mib(&steady, &steady), 1792);

    peaks_mib[3] = 2000;
    struct forecast spiked = forecast_of(peaks_mib);
    ck_assert_double_eq(recommended_mib(&spiked, &spiked), 2304);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_leak_has_a_date, 0, 3);
    tcase_add_test(tests, growth_shows_through_a_weekly_job);
    tcase_add_loop_test(tests, a_step_or_a_mended_leak_is_not_growth, 1, FORECAST_DAYS);
    tcase_add_test(tests, a_nightly_job_is_the_crest_of_the_day);
    tcase_add_test(tests, without_a_day_of_history_there_is_no_size);
    tcase_add_test(tests, room_for_a_spike_is_counted_from_the_usual_peak);
    tcase_add_test(tests, any_size_covers_every_peak_and_noise_is_rarely_growth);
}
