/* The gradient and Hessian that Newton's method uses, against finite differences. */
#include "fit_sample.h"

#include "../../lib/quadratic.h"
#include "../../lib/repulsion.h"

constexpr int COLUMNS = 4;

static const double NUDGE = 1e-6;

START_TEST(each_kernel_has_the_derivatives_of_its_value)
{
    for (int i = -20; i < 20; i++) {
        double width = 1.3, distance = 0.05 + 0.1 * i;
        struct rg_kernel_value at = rg_kernel_at(_i, width, distance);
        struct rg_kernel_value below = rg_kernel_at(_i, width, distance - NUDGE);
        struct rg_kernel_value above = rg_kernel_at(_i, width, distance + NUDGE);
        ck_assert_double_eq_tol((above.value - below.value) / (2 * NUDGE), at.slope,
                                1e-6 * (1 + fabs(at.slope)));
        ck_assert_double_eq_tol((above.slope - below.slope) / (2 * NUDGE), at.curvature,
                                1e-6 * (1 + fabs(at.curvature)));
    }
}
END_TEST

struct point {
    double objective;
    double gradient[COLUMNS];
    double hessian[COLUMNS * COLUMNS];
};

static struct point evaluate(struct regression_workspace *workspace, const struct rg_loss *loss,
                             size_t column, double nudge)
{
    const double theta[COLUMNS] = {0.2, -0.1, 0.15, 1.4};
    memcpy(workspace->theta, theta, sizeof theta);
    workspace->theta[column] += nudge;
    rg_design_predict(&workspace->design, workspace->theta, workspace->prediction);
    struct point point = {
        .objective = rg_objective(workspace, loss, workspace->theta, workspace->prediction)};
    rg_measure_optimality(workspace, loss);
    rg_design_gram(&workspace->design, workspace->curvature, COLUMNS, workspace->hessian);
    rg_add_l2_curvature(workspace, COLUMNS);
    memcpy(point.gradient, workspace->gradient, sizeof point.gradient);
    memcpy(point.hessian, workspace->hessian, sizeof point.hessian);
    return point;
}

START_TEST(the_objective_has_its_gradient_and_hessian)
{
    struct sample sample;
    draw_sample(&sample, 1, 30, COLUMNS - 1);
    struct regression_workspace *workspace = shared_workspace();
    rg_design_load(&workspace->design, &sample.data, true, RG_STANDARDISE);
    rg_set_penalties(workspace, 0, 0.4);
    for (size_t i = 0; i < workspace->design.all_rows; i++)
        workspace->side[i] = 1;
    struct rg_repulsion repulsion = {.design = &workspace->design,
                                     .kernel = _i,
                                     .width = 1.6,
                                     .strength = 2,
                                     .side = workspace->side};
    struct rg_loss loss = rg_repulsion_loss(&repulsion);

    struct point at = evaluate(workspace, &loss, 0, 0);
    for (size_t j = 0; j < COLUMNS; j++) {
        struct point below = evaluate(workspace, &loss, j, -NUDGE);
        struct point above = evaluate(workspace, &loss, j, NUDGE);
        ck_assert_double_eq_tol((above.objective - below.objective) / (2 * NUDGE), at.gradient[j],
                                1e-6);
        for (size_t k = 0; k < COLUMNS; k++)
            ck_assert_double_eq_tol((above.gradient[k] - below.gradient[k]) / (2 * NUDGE),
                                    at.hessian[j * COLUMNS + k], 1e-6);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_kernel_has_the_derivatives_of_its_value, 0, 4);
    tcase_add_loop_test(tests, the_objective_has_its_gradient_and_hessian, 0, 4);
}
