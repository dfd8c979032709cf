/* What the operator chose, with every size resolved to bytes. */
#pragma once

#include "control/units.h"

enum reclaim_mode {
    RECLAIM_AUTO,
    RECLAIM_ALWAYS,
    RECLAIM_PRESSURE,
    RECLAIM_NEVER,
    RECLAIM_TRIM,
};

enum cache_mode {
    CACHE_PROBE,
    CACHE_KEEP,
};

enum weighting {
    WEIGHTING_INVERSE,
    WEIGHTING_GAUSSIAN,
    WEIGHTING_EXPONENTIAL,
    WEIGHTING_UNIFORM,
};

enum forecast_model {
    MODEL_BARRIER,
    MODEL_OLS,
    MODEL_RIDGE,
    MODEL_LASSO,
    MODEL_ELASTIC_NET,
    MODEL_BAYESIAN_RIDGE,
    MODEL_SGD,
    MODEL_RANSAC,
    MODEL_LOGISTIC, /* From here on, the barrier fit forecasts and the model judges surges. */
    MODEL_GAUSSIAN_NB,
    MODEL_KNN,
};

enum barrier_kernel {
    KERNEL_GAUSSIAN,
    KERNEL_CAUCHY,
    KERNEL_LOG_BARRIER,
    KERNEL_INVERSE_BARRIER,
};

enum surge_solver {
    SOLVER_NEWTON,
    SOLVER_FG,
    SOLVER_SG,
    SOLVER_SAG,
    SOLVER_IAG,
};

struct forecast_policy {
    int window_ticks;
    enum weighting weighting;
    double weighting_power; /* of `inverse`; the others' time scale is a quarter of the window */
    enum forecast_model model;
    int degree;
    enum surge_solver solver;
    enum barrier_kernel kernel;
    int64_t barrier_width_bytes;
    double alpha;
    double l1_ratio;
    double repulsion_ratio;
    double risk; /* 1 is the shipped trade; 2 accepts about twice the shortfalls, for less slack */
};

/* Of a guest's total memory, kept available. Assumed: earlyoom and common alerts act at 10%. */
#define AVAILABLE_SHARE 0.12

struct vm_policy {
    int64_t floor_bytes;
    int64_t ceiling_bytes;
    int64_t min_headroom_bytes;
    bool keeps_margin; /* `min_headroom` is auto, so a share of its total stays available too */
    int64_t burst_bytes_per_s;
    enum reclaim_mode reclaim;
    enum cache_mode cache;
    int shares;
    double warmup_s;
    struct forecast_policy forecast;
};

struct host_policy {
    int64_t budget_bytes;  /* UNKNOWN: follow the host's free memory */
    int64_t reserve_bytes; /* what that keeps available for the host */
    double interval_s;
};
