#include "control/demand/solver.h"

static struct {
    struct regression_workspace *workspace;
    struct regression_capacity capacity;
    size_t users;
} shared;

bool solver_reserve(size_t rows, size_t terms)
{
    if (rows > shared.capacity.rows || terms > shared.capacity.terms) {
        struct regression_capacity capacity = {
            .rows = rows > shared.capacity.rows ? rows : shared.capacity.rows,
            .terms = terms > shared.capacity.terms ? terms : shared.capacity.terms,
            .queries = 1,
        };
        struct regression_workspace *workspace = regression_workspace_new(&capacity);
        if (!workspace)
            return false;
        regression_workspace_free(shared.workspace);
        shared.workspace = workspace;
        shared.capacity = capacity;
    }
    shared.users++;
    return true;
}

void solver_release(void)
{
    if (--shared.users > 0)
        return;
    regression_workspace_free(shared.workspace);
    shared.workspace = nullptr;
    shared.capacity = (struct regression_capacity){};
}

bool solver_fit(const struct regression_data *data, const struct regression_params *params,
                struct regression_fit *ret_fit)
{
    return regression_solve(shared.workspace, data, params, ret_fit) == REGRESSION_OK;
}
