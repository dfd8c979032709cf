/* A vote of the k nearest rows, by Euclidean distance. Ties go to the earlier row. */
#include "models.h"
#include "vector.h"

#include <gsl/gsl_sort_double.h>

static double distance_squared(size_t terms, const double *a, const double *b)
{
    double sum = 0;
    for (size_t j = 0; j < terms; j++)
        sum += square(a[j] - b[j]);
    return sum;
}

enum regression_status rg_fit_knn(struct regression_workspace *workspace,
                                  const struct regression_data *data,
                                  const struct regression_params *params,
                                  struct regression_fit *fit)
{
    size_t terms = data->features, voters = params->k < data->rows ? params->k : data->rows;
    double *distance = workspace->row_scratch;
    for (size_t q = 0; q < data->queries; q++) {
        for (size_t i = 0; i < data->rows; i++)
            distance[i] = rg_row_weight(data, i) > 0 ? distance_squared(terms, data->x + i * terms,
                                                                        data->query + q * terms)
                                                     : INFINITY;
        gsl_sort_smallest_index(workspace->order, voters, distance, 1, data->rows);

        double *votes = workspace->query_probability + q * fit->classes;
        fill(fit->classes, 0, votes);
        for (size_t k = 0; k < voters; k++)
            votes[(size_t)data->y[workspace->order[k]]] += rg_row_weight(data, workspace->order[k]);
        double total = absolute_sum(fit->classes, votes);
        for (size_t label = 0; label < fit->classes; label++)
            votes[label] /= total;
    }
    fit->solver = "brute_force";
    fit->converged = true;
    return REGRESSION_OK;
}
