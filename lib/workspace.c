#include "workspace.h"

#include <limits.h>
#include <stdlib.h>

/* Each array is an allocation of its own, so that sanitizers see its bounds. */
struct rg_allocation {
    struct rg_allocation *next;
    max_align_t array[];
};

static void *allocate(struct regression_workspace *workspace, size_t count, size_t item_bytes)
{
    size_t bytes;
    bool overflow = __builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 4;
    struct rg_allocation *allocation = overflow ? nullptr : calloc(1, sizeof *allocation + bytes);
    if (!allocation) {
        workspace->out_of_memory = true;
        return nullptr;
    }
    allocation->next = workspace->allocations;
    workspace->allocations = allocation;
    return allocation->array;
}

static double *doubles(struct regression_workspace *workspace, size_t rows, size_t columns)
{
    return allocate(workspace, rows, columns * sizeof(double));
}

static void allocate_arrays(struct regression_workspace *w)
{
    size_t terms = w->capacity.terms, columns = terms + 1, classes = w->capacity.classes;
    size_t queries = w->capacity.queries, all_rows = w->capacity.rows + queries;

    double **by_column[] = {
        &w->design.centre, &w->design.scale, &w->factor.unit, &w->factor.scratch, &w->origin,
        &w->theta,         &w->l1,           &w->l2,          &w->gradient,       &w->step,
        &w->trial_theta,   &w->start_theta,  &w->kept_theta,  &w->column_scratch, &w->coef};
    for (size_t i = 0; i < sizeof by_column / sizeof *by_column; i++)
        *by_column[i] = doubles(w, columns, 1);
    double **by_row[] = {&w->design.weights, &w->design.y, &w->prediction,       &w->slope,
                         &w->curvature,      &w->change,   &w->trial_prediction, &w->side,
                         &w->row_scratch};
    for (size_t i = 0; i < sizeof by_row / sizeof *by_row; i++)
        *by_row[i] = doubles(w, all_rows, 1);

    w->design.z = doubles(w, all_rows, columns);
    w->expanded = doubles(w, all_rows, terms);
    w->factor.ldlt = doubles(w, columns, columns);
    w->hessian = doubles(w, columns, columns);
    w->gram = doubles(w, columns, columns);
    w->class_weight = doubles(w, classes, 1);
    w->class_mean = doubles(w, classes, terms);
    w->class_variance = doubles(w, classes, terms);
    w->query_prediction = doubles(w, queries, 1);
    w->fitted = doubles(w, w->capacity.rows, 1);
    w->query_std = doubles(w, queries, 1);
    w->query_probability = doubles(w, queries, classes);
    w->factor.members = allocate(w, columns, sizeof(size_t));
    w->factor.pivots = allocate(w, columns, sizeof(size_t));
    w->chosen = allocate(w, columns, sizeof(bool));
    w->order = allocate(w, all_rows, sizeof(size_t));
    w->inlier_mask = allocate(w, all_rows, sizeof(bool));

    /* gsl_rng_alloc() would abort, through the error handler, when memory is short. */
    w->random = (gsl_rng){gsl_rng_taus2, allocate(w, 1, gsl_rng_taus2->size)};
}

struct regression_workspace *regression_workspace_new(const struct regression_capacity *capacity)
{
    const size_t limit = INT_MAX / 16; /* BLAS indexes with int. */
    if (capacity->rows == 0 || capacity->terms == 0 || capacity->rows > limit ||
        capacity->terms > limit || capacity->queries > limit || capacity->classes > limit ||
        capacity->rows + capacity->queries > INT_MAX / (capacity->terms + 2))
        return nullptr;

    struct regression_workspace *workspace = calloc(1, sizeof *workspace);
    if (!workspace)
        return nullptr;
    workspace->capacity = *capacity;
    if (capacity->classes < 2)
        workspace->capacity.classes = 2;
    allocate_arrays(workspace);
    if (workspace->out_of_memory) {
        regression_workspace_free(workspace);
        return nullptr;
    }
    return workspace;
}

void regression_workspace_free(struct regression_workspace *workspace)
{
    while (workspace && workspace->allocations) {
        struct rg_allocation *allocation = workspace->allocations;
        workspace->allocations = allocation->next;
        free(allocation);
    }
    free(workspace);
}

size_t rg_start_sampling(struct regression_workspace *workspace, uint32_t seed)
{
    gsl_rng_set(&workspace->random, seed + 1UL); /* GSL takes 0 for 1. */
    size_t count = 0;
    for (size_t i = 0; i < workspace->design.rows; i++)
        if (workspace->design.weights[i] > 0)
            workspace->order[count++] = i;
    return count;
}

void rg_draw_rows(struct regression_workspace *workspace, size_t count, size_t wanted)
{
    size_t *order = workspace->order;
    for (size_t i = 0; i < wanted; i++) {
        size_t other = i + gsl_rng_uniform_int(&workspace->random, count - i), row = order[other];
        order[other] = order[i];
        order[i] = row;
    }
}
