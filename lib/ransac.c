/* Least squares on the largest set of rows that a fit to a few random ones explains. */
#include "models.h"
#include "vector.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_statistics_double.h>

/* A subset without outliers can still fit badly, so the odds alone would stop the search too soon.
 */
constexpr int LEAST_TRIALS = 100;

static const double CHANCE_OF_NO_CLEAN_SUBSET = 1e-9;

struct consensus {
    size_t inliers;
    double score; /* R squared on the inliers */
};

static double inlier_threshold(struct regression_workspace *workspace, size_t rows, double given)
{
    const struct rg_design *design = &workspace->design;
    if (given > 0)
        return given;
    for (size_t k = 0; k < rows; k++)
        workspace->slope[k] = design->y[workspace->order[k]];
    double deviation = gsl_stats_mad0(workspace->slope, 1, rows, workspace->row_scratch);
    return deviation + 1e-9 * design->y_scale; /* When most of y is equal, allow for rounding. */
}

/* Sets `prediction` from a fit to the first `count` rows of `order`. */
static void fit_subset(struct regression_workspace *workspace, size_t count)
{
    const struct rg_design *design = &workspace->design;
    size_t size = design->columns;
    fill(size * size, 0, workspace->hessian);
    fill(size, 0, workspace->theta);
    for (size_t k = 0; k < count; k++) {
        size_t i = workspace->order[k];
        cblas_dsyr(CblasRowMajor, CblasLower, (int)size, 1, design->z + i, (int)design->all_rows,
                   workspace->hessian, (int)size);
        rg_row_add(design, i, design->y[i], workspace->theta);
    }
    rg_factorise(&workspace->factor, size, workspace->hessian, nullptr, 0);
    rg_factor_solve(&workspace->factor, workspace->theta, workspace->theta);
    rg_design_predict(design, workspace->theta, workspace->prediction);
}

static bool is_inlier(const struct regression_workspace *workspace, size_t row, double threshold)
{
    const struct rg_design *design = &workspace->design;
    return design->weights[row] > 0 &&
           fabs(design->y[row] - workspace->prediction[row]) <= threshold;
}

static struct consensus find_consensus(const struct regression_workspace *workspace,
                                       double threshold)
{
    const struct rg_design *design = &workspace->design;
    size_t inliers = 0;
    double sum = 0, squares = 0, errors = 0;
    for (size_t i = 0; i < design->rows; i++) {
        if (!is_inlier(workspace, i, threshold))
            continue;
        inliers++;
        sum += design->y[i];
        squares += square(design->y[i]);
        errors += square(design->y[i] - workspace->prediction[i]);
    }
    double variation = inliers ? squares - square(sum) / (double)inliers : 0;
    return (struct consensus){inliers, variation > 0 ? 1 - errors / variation : 0};
}

static double trials_needed(size_t inliers, size_t rows, size_t subset)
{
    if (inliers == rows || subset == rows)
        return 1;
    double clean = pow((double)inliers / (double)rows, (double)subset);
    return larger(log(CHANCE_OF_NO_CLEAN_SUBSET) / log1p(-clean), LEAST_TRIALS);
}

enum regression_status rg_fit_ransac(struct regression_workspace *workspace,
                                     const struct regression_data *data,
                                     const struct regression_params *params,
                                     struct regression_fit *fit)
{
    rg_design_load(&workspace->design, data, params->fit_intercept, RG_STANDARDISE);
    size_t rows = rg_start_sampling(workspace, params->seed);
    if (params->min_samples > rows)
        return rg_fail(fit, REGRESSION_INVALID, "min_samples is more than the rows with weight");
    size_t subset = params->min_samples ? params->min_samples : data->features + 1;
    subset = subset < rows ? subset : rows;
    double threshold = inlier_threshold(workspace, rows, params->residual_threshold);

    struct consensus best = {0, INFINITY};
    double needed = INFINITY;
    unsigned trials = 0;
    for (; trials < params->max_trials && trials < needed; trials++) {
        rg_draw_rows(workspace, rows, subset);
        fit_subset(workspace, subset);
        struct consensus found = find_consensus(workspace, threshold);
        if (found.inliers < best.inliers ||
            (found.inliers == best.inliers && found.score <= best.score))
            continue;
        best = found;
        needed = trials_needed(best.inliers, rows, subset);
        for (size_t i = 0; i < data->rows; i++)
            workspace->inlier_mask[i] = is_inlier(workspace, i, threshold);
    }

    struct regression_data inliers = *data;
    inliers.weights = workspace->row_scratch;
    for (size_t i = 0; i < data->rows; i++)
        workspace->row_scratch[i] = workspace->inlier_mask[i] ? rg_row_weight(data, i) : 0;
    if (best.inliers == 0 || absolute_sum(data->rows, inliers.weights) < RG_LEAST_TOTAL_WEIGHT)
        return rg_fail(fit, REGRESSION_FAILED, "no consensus: raise residual_threshold");
    enum regression_status status = rg_fit_ridge(workspace, &inliers, params, fit);
    fit->solver = "ransac";
    fit->n_iter = trials;
    fit->inlier_mask = workspace->inlier_mask;
    return status;
}
