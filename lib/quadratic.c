#include "quadratic.h"

#include "vector.h"

constexpr int SWEEPS_BETWEEN_JUMPS = 8;

/* With more nonzero coefficients than independent columns, this turns the flat direction into a
 * long step, which ends where one of them reaches 0. */
static const double JUMP_DAMPING = 1e-13;

void rg_set_penalties(struct regression_workspace *workspace, double l1, double l2)
{
    const struct rg_design *design = &workspace->design;
    for (size_t j = 0; j < design->terms; j++) {
        workspace->l1[j] = smaller(l1 / design->scale[j], 1e300);
        workspace->l2[j] = smaller(l2 / square(design->scale[j]), 1e300);
    }
    workspace->l1[design->terms] = workspace->l2[design->terms] = 0;
}

double rg_penalty(const struct regression_workspace *workspace, const double *theta)
{
    double penalty = 0;
    for (size_t j = 0; j < workspace->design.terms; j++)
        penalty += workspace->l1[j] * fabs(theta[j]) + workspace->l2[j] * theta[j] * theta[j] / 2;
    return penalty;
}

void rg_add_l2_curvature(struct regression_workspace *workspace, size_t size)
{
    for (size_t j = 0; j < size; j++)
        workspace->hessian[j * size + j] += workspace->l2[j];
}

double rg_violation(const struct regression_workspace *workspace, size_t size,
                    const double *gradient, const double *theta)
{
    double worst = 0;
    for (size_t j = 0; j < size && !isnan(worst); j++) {
        double l1 = workspace->l1[j];
        worst = larger(worst, theta[j] == 0 ? fabs(gradient[j]) - l1
                                            : fabs(gradient[j] + copysign(l1, theta[j])));
    }
    return worst;
}

void rg_quadratic_solve(struct regression_workspace *workspace, size_t size)
{
    rg_factor_solve(&workspace->factor, workspace->gradient, workspace->step);
    scale_and_shift(size, workspace->step, -1, 0, workspace->step);
}

static void move(struct regression_workspace *workspace, size_t size, size_t j, double amount)
{
    if (amount == 0)
        return;
    workspace->step[j] += amount;
    workspace->trial_theta[j] = workspace->theta[j] + workspace->step[j];
    add_scaled(size, workspace->gradient, amount, workspace->hessian + j * size,
               workspace->gradient);
}

static void move_to_zero(struct regression_workspace *workspace, size_t size, size_t j)
{
    move(workspace, size, j, -workspace->trial_theta[j]);
    workspace->step[j] = -workspace->theta[j];
    workspace->trial_theta[j] = 0;
}

/* Heads for the minimum among fits with the present signs and zeros. Returns false if a coefficient
 * reached 0 on the way. Sweeps alone crawl when columns are alike or a barrier is stiff. */
static bool jump(struct regression_workspace *workspace, size_t size)
{
    const double *at = workspace->trial_theta, *l1 = workspace->l1;
    double *direction = workspace->column_scratch;
    for (size_t j = 0; j < size; j++) {
        workspace->chosen[j] = at[j] != 0 || l1[j] == 0;
        direction[j] = -workspace->gradient[j] - copysign(l1[j], at[j]);
    }
    rg_factorise(&workspace->factor, size, workspace->hessian, workspace->chosen, JUMP_DAMPING);
    rg_factor_solve(&workspace->factor, direction, direction);

    double length = 1;
    size_t blocker = size;
    for (size_t j = 0; j < size; j++) {
        if (l1[j] > 0 && at[j] * direction[j] < 0 && -at[j] / direction[j] < length) {
            length = -at[j] / direction[j];
            blocker = j;
        }
    }
    for (size_t j = 0; j < size; j++) {
        if (j == blocker)
            move_to_zero(workspace, size, j);
        else
            move(workspace, size, j, length * direction[j]);
    }
    return blocker == size;
}

static int sign(double value)
{
    return (value > 0) - (value < 0);
}

/* Moves one coefficient to its soft-thresholded minimum. */
static void minimise_along(struct regression_workspace *workspace, size_t size, size_t j)
{
    double curvature = workspace->hessian[j * size + j], gradient = workspace->gradient[j];
    if (curvature <= 0)
        return;
    double pull = curvature * workspace->trial_theta[j] - gradient;
    if (fabs(pull) <= workspace->l1[j])
        move_to_zero(workspace, size, j);
    else
        move(workspace, size, j, -(gradient + copysign(workspace->l1[j], pull)) / curvature);
}

struct rg_descent rg_descent_start(struct regression_workspace *workspace, size_t size)
{
    for (size_t j = 0; j < size; j++) {
        workspace->step[j] = 0;
        workspace->trial_theta[j] = workspace->theta[j];
    }
    return (struct rg_descent){.size = size};
}

double rg_descent_sweep(struct regression_workspace *workspace, struct rg_descent *descent)
{
    size_t size = descent->size;
    descent->sweeps++;
    if (descent->signs_settled || descent->sweeps % SWEEPS_BETWEEN_JUMPS == 0) {
        while (!jump(workspace, size))
            continue; /* Each failure leaves one more coefficient at 0. */
    }

    descent->signs_settled = true;
    for (size_t j = 0; j < size; j++) {
        int before = sign(workspace->trial_theta[j]);
        minimise_along(workspace, size, j);
        if (workspace->l1[j] > 0 && sign(workspace->trial_theta[j]) != before)
            descent->signs_settled = false;
    }
    return rg_violation(workspace, size, workspace->gradient, workspace->trial_theta);
}
