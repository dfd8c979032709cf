/* Times the regression library: the daemon's window beside gsl_fit_wlinear, then every model. */
#include "clock.h"

#include <aerostat/regression.h>
#include <glib.h>
#include <gsl/gsl_fit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int WINDOW = 60;
constexpr int LARGE_ROWS = 10000;
constexpr int LARGE_FEATURES = 20;
constexpr int ROUNDS = 7;

static const double ROUND_S = 0.02;

struct job {
    struct regression_workspace *workspace;
    struct regression_data data;
    struct regression_params params;
    struct regression_fit fit;
};

static void solve(struct job *job)
{
    if (regression_solve(job->workspace, &job->data, &job->params, &job->fit) != REGRESSION_OK)
        g_error("%s", job->fit.error);
}

static void fit_with_gsl(struct job *job)
{
    double out[6];
    gsl_fit_wlinear(job->data.x, 1, job->data.weights, 1, job->data.y, 1, job->data.rows, &out[0],
                    &out[1], &out[2], &out[3], &out[4], &out[5]);
}

/* CPU time of one call, in the best round. */
static double microseconds(void (*run)(struct job *), struct job *job)
{
    double best_s = INFINITY;
    long calls = 1;
    for (int round = 0; round < ROUNDS; round++) {
        double start_s = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
        for (long i = 0; i < calls; i++)
            run(job);
        double call_s = (clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start_s) / (double)calls;
        best_s = fmin(best_s, call_s);
        calls = (long)(ROUND_S / call_s) + 1;
        if (call_s > 10 * ROUND_S)
            break;
    }
    return best_s * 1e6;
}

static struct regression_params barrier(double point, double width)
{
    struct regression_params params = regression_defaults(REGRESSION_BARRIER);
    params.kernel = REGRESSION_KERNEL_LOG_BARRIER;
    params.repulsion_side = REGRESSION_SIDE_ABOVE;
    params.repulsion_ratio = 1;
    params.repulsion_point = point;
    params.repulsion_width = width;
    return params;
}

static void compare_with_gsl(struct regression_workspace *workspace, GRand *random)
{
    static const struct {
        const char *name;
        double before_mib, after_mib;
        int target;
    } windows[] = {
        {"barrier inactive", 2000, 1900, 2},
        {"active: use near the floor", 600, 600, 20},
        {"active: use below the floor", 300, 300, 20},
        {"active: a drop through it", 2600, 300, 20},
    };
    double ticks[WINDOW + 1], used_mib[WINDOW], weights[WINDOW];
    regression_recency_weights(REGRESSION_WEIGHTING_INVERSE, 1, WINDOW, weights);
    for (int i = 0; i <= WINDOW; i++)
        ticks[i] = i;
    struct job job = {.workspace = workspace,
                      .data = {WINDOW, 1, ticks, used_mib, weights, 1, ticks + WINDOW},
                      .params = barrier(512, 128)};

    printf("%-29s %8s %6s %18s %6s %7s\n", "60 points", "us", "steps", "gsl_fit_wlinear us",
           "ratio", "target");
    for (size_t w = 0; w < G_N_ELEMENTS(windows); w++) {
        for (int i = 0; i < WINDOW; i++)
            used_mib[i] = (i < WINDOW * 2 / 3 ? windows[w].before_mib : windows[w].after_mib) +
                          g_rand_double_range(random, -20, 20);
        double ours_us = microseconds(solve, &job), gsl_us = microseconds(fit_with_gsl, &job);
        printf("%-29s %8.2f %6u %18.2f %5.1fx %6dx\n", windows[w].name, ours_us, job.fit.n_iter,
               gsl_us, ours_us / gsl_us, windows[w].target);
    }
}

/* A noisy plane, and labels that say which side of its middle each row is on. */
static void time_model(struct regression_workspace *workspace, struct regression_params params,
                       size_t rows, size_t features)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree double *x = g_new(double, rows *features), *y = g_new(double, rows);
    for (size_t i = 0; i < rows; i++) {
        y[i] = g_rand_double_range(random, -0.5, 0.5);
        for (size_t j = 0; j < features; j++) {
            x[i * features + j] = g_rand_double_range(random, -2, 2);
            y[i] += x[i * features + j] / (double)(j + 1);
        }
        if (regression_is_classifier(params.model))
            y[i] = y[i] > 0;
    }
    struct job job = {
        .workspace = workspace, .data = {rows, features, x, y, nullptr, 1, x}, .params = params};
    double time_us = microseconds(solve, &job);
    printf(" %12.1f %6u", time_us, job.fit.n_iter);
}

static void time_sizes(struct regression_workspace *workspace, const char *name,
                       struct regression_params params)
{
    printf("%-29s", name);
    time_model(workspace, params, WINDOW, 1);
    time_model(workspace, params, LARGE_ROWS, LARGE_FEATURES);
    putchar('\n');
}

static void time_models(struct regression_workspace *workspace)
{
    static const char *const names[] = {"gaussian repulsion",
                                        "ols",
                                        "ridge",
                                        "lasso",
                                        "elastic_net",
                                        "bayesian_ridge",
                                        "sgd",
                                        "ransac",
                                        "logistic",
                                        "gaussian_nb",
                                        "knn"};
    printf("\n%-29s %12s %6s %12s %6s\n", "model", "60x1 us", "steps", "10000x20 us", "steps");
    struct regression_params params = barrier(-1, 0.5);
    time_sizes(workspace, "active barrier (target 50 ms)", params);
    params.l1_ratio = 0.1;
    params.repulsion_ratio = 0.9;
    time_sizes(workspace, "the same with L1", params);
    for (unsigned model = 0; model < G_N_ELEMENTS(names); model++) {
        params = regression_defaults(model);
        params.alpha = 0.1;
        time_sizes(workspace, names[model], params);
    }
}

int main(void)
{
    struct regression_workspace *workspace =
        regression_workspace_new(&(struct regression_capacity){LARGE_ROWS, LARGE_FEATURES, 1, 2});
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    compare_with_gsl(workspace, random);
    time_models(workspace);
    regression_workspace_free(workspace);
    return EXIT_SUCCESS;
}
