/* Gaussian naive Bayes. */
#include "models.h"
#include "vector.h"

#include <gsl/gsl_statistics_double.h>

static void estimate_classes(struct regression_workspace *workspace,
                             const struct regression_data *data, size_t classes)
{
    size_t terms = data->features;
    fill(classes, 0, workspace->class_weight);
    fill(classes * terms, 0, workspace->class_mean);
    fill(classes * terms, 0, workspace->class_variance);
    for (size_t i = 0; i < data->rows; i++) { /* West's running mean and variance */
        size_t label = (size_t)data->y[i];
        double weight = rg_row_weight(data, i);
        if (weight == 0)
            continue;
        workspace->class_weight[label] += weight;
        double share = weight / workspace->class_weight[label];
        double *mean = workspace->class_mean + label * terms;
        double *variance = workspace->class_variance + label * terms;
        for (size_t j = 0; j < terms; j++) {
            double offset = data->x[i * terms + j] - mean[j];
            mean[j] += share * offset;
            variance[j] = (1 - share) * (variance[j] + share * square(offset));
        }
    }
}

/* What is added to every variance. If no term varies, any amount leaves the priors to decide. */
static double smoothing(const struct regression_data *data, double share_of_largest)
{
    double largest = 0;
    for (size_t j = 0; j < data->features; j++) {
        double mean = gsl_stats_mean(data->x + j, data->features, data->rows);
        double variance =
            gsl_stats_variance_with_fixed_mean(data->x + j, data->features, data->rows, mean);
        largest = larger(variance, largest);
    }
    return largest > 0 ? larger(share_of_largest, 1e-30) * largest : 1;
}

/* Smooths the variances, and turns each class's weight into the log of its density at its mean. */
static void prepare_densities(struct regression_workspace *workspace, size_t classes, size_t terms,
                              double added_variance)
{
    for (size_t label = 0; label < classes; label++) {
        double *variance = workspace->class_variance + label * terms;
        double log_peak = log(workspace->class_weight[label]);
        for (size_t j = 0; j < terms; j++) {
            variance[j] += added_variance;
            log_peak -= log(variance[j]) / 2;
        }
        workspace->class_weight[label] = log_peak;
    }
}

static void classify(const struct regression_workspace *workspace, size_t classes, size_t terms,
                     const double *x, double *probability)
{
    double best = -INFINITY;
    for (size_t label = 0; label < classes; label++) {
        const double *mean = workspace->class_mean + label * terms;
        const double *variance = workspace->class_variance + label * terms;
        double distance = 0;
        for (size_t j = 0; j < terms; j++)
            distance += square(x[j] - mean[j]) / variance[j];
        probability[label] = workspace->class_weight[label] - distance / 2;
        best = larger(probability[label], best);
    }
    for (size_t label = 0; label < classes; label++)
        probability[label] = exp(probability[label] - best);
    scale_and_shift(classes, probability, 1 / absolute_sum(classes, probability), 0, probability);
}

enum regression_status rg_fit_naive_bayes(struct regression_workspace *workspace,
                                          const struct regression_data *data,
                                          const struct regression_params *params,
                                          struct regression_fit *fit)
{
    size_t classes = fit->classes, terms = data->features;
    estimate_classes(workspace, data, classes);
    prepare_densities(workspace, classes, terms, smoothing(data, params->var_smoothing));
    for (size_t q = 0; q < data->queries; q++)
        classify(workspace, classes, terms, data->query + q * terms,
                 workspace->query_probability + q * classes);
    fit->solver = "closed_form";
    fit->converged = true;
    return REGRESSION_OK;
}
