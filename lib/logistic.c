/* L2-penalised logistic regression for two classes, and its five solvers. They minimise the
 * objective divided by c and the total weight. */
#include "annealing.h"
#include "models.h"
#include "newton.h"
#include "quadratic.h"

static const double MAX_CURVATURE = 0.25;   /* of the log-loss */
static const double MAX_STEP_GROWTH = 1.05; /* from one pass to the next */

struct labelled {
    const struct rg_design *design;
    const double *labels;
};

/* What a gradient solver keeps from one pass to the next. */
struct descent {
    struct regression_workspace *workspace;
    const double *labels;
    size_t rows; /* with weight, listed in `order` */
    double step;
    unsigned momentum_age;
};

static double sigmoid(double score)
{
    return 1 / (1 + exp(-score));
}

/* The probability of class 1, less the label, without cancellation. */
static double miss(double score, double label)
{
    return label > 0 ? -sigmoid(-score) : sigmoid(score);
}

static double evaluate(const void *context, const double *score, double *slope, double *curvature)
{
    const struct labelled *data = context;
    const struct rg_design *design = data->design;
    double loss = 0;
    for (size_t i = 0; i < design->rows; i++) {
        double sign = data->labels[i] > 0 ? 1 : -1, margin = sign * score[i];
        double odds = exp(-fabs(margin)), likelier = 1 / (1 + odds), weight = design->weights[i];
        loss += weight * (log1p(odds) + larger(-margin, 0));
        slope[i] = -sign * weight * (margin > 0 ? odds * likelier : likelier);
        curvature[i] = weight * odds * square(likelier);
    }
    fill(design->all_rows - design->rows, 0, slope + design->rows);
    fill(design->all_rows - design->rows, 0, curvature + design->rows);
    return loss;
}

/* The penalty's share of a step, taken implicitly so that no penalty is too stiff for it. */
static void shrink(struct regression_workspace *workspace, double step)
{
    for (size_t j = 0; j < workspace->design.terms; j++)
        workspace->theta[j] /= 1 + step * workspace->l2[j];
}

/* Nesterov's momentum, dropped whenever it leads uphill. `trial_theta` is the last plain step. */
static void full_gradient_pass(struct descent *descent)
{
    struct regression_workspace *workspace = descent->workspace;
    size_t size = workspace->design.columns;
    double *theta = workspace->theta, *moved = workspace->step;
    for (size_t j = 0; j < size; j++) {
        theta[j] -= workspace->gradient[j] / (1 / descent->step + workspace->l2[j]);
        moved[j] = theta[j] - workspace->trial_theta[j];
        workspace->trial_theta[j] = theta[j];
    }
    if (dot(size, workspace->gradient, moved) > 0)
        descent->momentum_age = 0;
    add_scaled(size, theta, descent->momentum_age / (descent->momentum_age + 3.0), moved, theta);
    descent->momentum_age++;
}

static double row_slope(const struct descent *descent, size_t row)
{
    const struct rg_design *design = &descent->workspace->design;
    double score = rg_row_predict(design, row, descent->workspace->theta);
    return design->weights[row] * miss(score, descent->labels[row]);
}

static void stochastic_pass(const struct descent *descent, double annealing)
{
    struct regression_workspace *workspace = descent->workspace;
    double step = descent->step * annealing;
    rg_draw_rows(workspace, descent->rows, descent->rows);
    for (size_t k = 0; k < descent->rows; k++) {
        size_t i = workspace->order[k];
        rg_row_add(&workspace->design, i, -step * row_slope(descent, i), workspace->theta);
        shrink(workspace, step / (double)descent->rows);
    }
}

/* `row_scratch` holds each row's last slope, and `step` the gradient that they add up to. */
static void averaged_pass(const struct descent *descent, bool at_random)
{
    struct regression_workspace *workspace = descent->workspace;
    double step = descent->step / (double)descent->rows;
    for (size_t k = 0; k < descent->rows; k++) {
        size_t i =
            workspace
                ->order[at_random ? gsl_rng_uniform_int(&workspace->random, descent->rows) : k];
        double slope = row_slope(descent, i);
        rg_row_add(&workspace->design, i, slope - workspace->row_scratch[i], workspace->step);
        workspace->row_scratch[i] = slope;
        add_scaled(workspace->design.columns, workspace->theta, -step, workspace->step,
                   workspace->theta);
        shrink(workspace, step);
    }
}

/* Sets the step from the rows' curvature, which all but vanishes as the classes come apart. A step
 * that suits each row alone serves sg and sag. In turn, stored gradients are a whole pass old, so
 * iag must go as gently as the full gradient. `change` holds the rows' squared lengths. */
static void choose_step(struct descent *descent, enum regression_logistic_solver solver)
{
    const struct regression_workspace *workspace = descent->workspace;
    double steepest = 0, total = 0;
    for (size_t i = 0; i < workspace->design.rows; i++) {
        double curvature =
            smaller(fabs(workspace->slope[i]), MAX_CURVATURE * workspace->design.weights[i]);
        steepest = larger(curvature * workspace->change[i], steepest);
        total += curvature * workspace->change[i];
    }
    bool by_row = solver == REGRESSION_SOLVER_SG || solver == REGRESSION_SOLVER_SAG;
    descent->step = smaller(1 / (by_row ? steepest : total), MAX_STEP_GROWTH * descent->step);
}

static void descend(struct regression_workspace *workspace, const struct rg_loss *loss,
                    const double *labels, const struct regression_params *params,
                    struct regression_fit *fit)
{
    static const char *const names[] = {[REGRESSION_SOLVER_FG] = "fg",
                                        [REGRESSION_SOLVER_SG] = "sg",
                                        [REGRESSION_SOLVER_SAG] = "sag",
                                        [REGRESSION_SOLVER_IAG] = "iag"};
    const struct rg_design *design = &workspace->design;
    struct descent descent = {workspace, labels, rg_start_sampling(workspace, params->seed),
                              INFINITY, 0};
    fill(design->columns, 0, workspace->step);
    fill(design->columns, 0, workspace->trial_theta);
    fill(design->rows, 0, workspace->row_scratch);
    for (size_t i = 0; i < design->rows; i++)
        workspace->change[i] = rg_row_norm_squared(design, i);
    for (;; fit->n_iter++) {
        rg_design_predict(design, workspace->theta, workspace->prediction);
        fit->objective = rg_objective(workspace, loss, workspace->theta, workspace->prediction);
        fit->optimality = rg_measure_optimality(workspace, loss);
        if (!(fit->optimality > params->tol) || fit->n_iter == params->max_iter)
            break;
        choose_step(&descent, params->solver);
        if (params->solver == REGRESSION_SOLVER_FG)
            full_gradient_pass(&descent);
        else if (params->solver == REGRESSION_SOLVER_SG)
            stochastic_pass(&descent, rg_annealing(fit->n_iter, params->max_iter));
        else
            averaged_pass(&descent, params->solver == REGRESSION_SOLVER_SAG);
    }
    fit->solver = names[params->solver];
    fit->converged = fit->optimality <= params->tol;
}

enum regression_status rg_fit_logistic(struct regression_workspace *workspace,
                                       const struct regression_data *data,
                                       const struct regression_params *params,
                                       struct regression_fit *fit)
{
    struct rg_design *design = &workspace->design;
    rg_design_load(design, data, params->fit_intercept, RG_STANDARDISE);
    if (params->fit_intercept && design->y_scale == 0)
        return rg_fail(fit, REGRESSION_INVALID, "logistic needs rows of both classes, 0 and 1");
    design->y_centre = 0; /* Scores are not in y's units. */

    double loss_weight = params->c * design->total_weight;
    rg_set_penalties(workspace, 0, 1 / loss_weight);
    fill(design->columns, 0, workspace->theta);
    fill(design->all_rows, 0, workspace->prediction);
    struct labelled labelled = {design, data->y};
    struct rg_loss loss = {.context = &labelled, .evaluate = evaluate};
    if (params->solver == REGRESSION_SOLVER_NEWTON)
        rg_newton(workspace, &loss, params, fit);
    else
        descend(workspace, &loss, data->y, params, fit);
    fit->objective *= loss_weight;

    rg_report_line(workspace, 0, fit);
    for (size_t q = 0; q < data->queries; q++) {
        double score = workspace->prediction[data->rows + q];
        workspace->query_probability[2 * q] = sigmoid(-score);
        workspace->query_probability[2 * q + 1] = sigmoid(score);
    }
    return REGRESSION_OK;
}
