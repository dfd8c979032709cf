#include "control/demand/surge.h"

#include "control/demand/signal_math.h"
#include "control/demand/solver.h"

#include <stdlib.h>
#include <string.h>

#define FEATURES 3

/* Assumed: a surge is a rise of this many times the least jump. */
#define SURGE_JUMPS 2

/* Assumed: from this chance on, the headroom covers the largest rise on top of an ordinary one. */
#define ALARMING_CHANCE 0.05F

/* Assumed: the logistic solvers iterate, so one fit serves for this long. */
#define LOGISTIC_REFIT_TICKS 32

struct examples {
    size_t seen; /* the newest is at (seen - 1) % LONG_TERM_TICKS */
    size_t surges;
    double features[LONG_TERM_TICKS * FEATURES];
    double labels[LONG_TERM_TICKS];
    double unlabelled[FEATURES]; /* the latest tick's, until the next shows what followed */
};

struct surge {
    struct regression_params params;
    struct examples examples;
    int ticks_to_refit;
    double coef[FEATURES];
    double intercept;
};

struct surge *surge_new(const struct forecast_policy *policy, const struct surge *previous)
{
    static const enum regression_model classifiers[] = {
        [MODEL_LOGISTIC] = REGRESSION_LOGISTIC,
        [MODEL_GAUSSIAN_NB] = REGRESSION_GAUSSIAN_NB,
        [MODEL_KNN] = REGRESSION_KNN,
    };
    static const enum regression_logistic_solver solvers[] = {
        [SOLVER_NEWTON] = REGRESSION_SOLVER_NEWTON, [SOLVER_FG] = REGRESSION_SOLVER_FG,
        [SOLVER_SG] = REGRESSION_SOLVER_SG,         [SOLVER_SAG] = REGRESSION_SOLVER_SAG,
        [SOLVER_IAG] = REGRESSION_SOLVER_IAG,
    };
    struct surge *surge = calloc(1, sizeof(*surge));
    if (!surge || !solver_reserve(LONG_TERM_TICKS, FEATURES)) {
        free(surge);
        return nullptr;
    }

    surge->params = regression_defaults(classifiers[policy->model]);
    surge->params.solver = solvers[policy->solver];
    surge->params.max_iter = SOLVER_ITERATIONS;
    surge->params.tol = SOLVER_TOLERANCE;
    surge->params.k = (unsigned)sqrt(LONG_TERM_TICKS); /* the usual root of the examples */
    surge->params.var_smoothing = 0.1;                 /* assumed: a class may hold one example */
    if (previous)
        surge->examples = previous->examples;
    return surge;
}

void surge_free(struct surge *surge)
{
    if (surge)
        solver_release();
    free(surge);
}

static void add_example(struct examples *examples, const struct need_stats *stats,
                        float least_surge)
{
    float rise = stats->needs[0] - stats->needs[1];
    bool surged = rise > least_surge;
    size_t row = examples->seen++ % LONG_TERM_TICKS;

    examples->surges += surged;
    examples->surges -= examples->labels[row] > 0;
    examples->labels[row] = surged;
    memcpy(&examples->features[row * FEATURES], examples->unlabelled, sizeof(examples->unlabelled));

    float origin = log_share(0);
    examples->unlabelled[0] = log_share(rise) - origin;
    examples->unlabelled[1] = log_share(stats->volatility[TERM_SHORT]) - origin;
    examples->unlabelled[2] = log_share(stats->peak[TERM_MEDIUM] - stats->needs[0]) - origin;
}

static double logistic_chance(const struct surge *surge)
{
    double log_odds = surge->intercept;
    for (size_t i = 0; i < FEATURES; i++)
        log_odds += surge->coef[i] * surge->examples.unlabelled[i];
    return 1 / (1 + exp(-log_odds));
}

static double surge_chance(struct surge *surge)
{
    const struct examples *examples = &surge->examples;
    if (examples->surges == 0)
        return 0;
    if (surge->ticks_to_refit > 0) {
        surge->ticks_to_refit--;
        return logistic_chance(surge);
    }

    size_t rows = examples->seen < LONG_TERM_TICKS ? examples->seen : LONG_TERM_TICKS;
    struct regression_data data = {.rows = rows,
                                   .features = FEATURES,
                                   .x = examples->features,
                                   .y = examples->labels,
                                   .queries = 1,
                                   .query = examples->unlabelled};
    struct regression_fit fit;
    if (!solver_fit(&data, &surge->params, &fit))
        return 1;
    if (surge->params.model == REGRESSION_LOGISTIC) {
        memcpy(surge->coef, fit.coef, sizeof(surge->coef));
        surge->intercept = fit.intercept;
        surge->ticks_to_refit = LOGISTIC_REFIT_TICKS - 1;
    }
    return fit.query_probability[1];
}

float surge_headroom(struct surge *surge, const struct need_stats *stats)
{
    float largest_rise = stats->largest_rise[TERM_LONG];
    float least_surge = SURGE_JUMPS * need_stats_least_jump(stats);

    add_example(&surge->examples, stats, least_surge);
    return least_surge + largest_rise * smaller((float)surge_chance(surge) / ALARMING_CHANCE, 1);
}
