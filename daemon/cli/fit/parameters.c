#include "cli/fit/parameters.h"

#include "cli/fit/problem.h"
#include "text/text.h"

#include <glib.h>
#include <math.h>
#include <string.h>

constexpr int LONGEST_QUOTE = 60; /* bytes of a wrong name that an error repeats */
constexpr int HELP_COLUMNS = 80;
constexpr int HELP_INDENT = 17;

/* Each list is in the order of its enum. */
static const char *const models[] = {
    "barrier", "ols",    "ridge",    "lasso",       "elastic_net", "bayesian_ridge",
    "sgd",     "ransac", "logistic", "gaussian_nb", "knn",         nullptr};
static const char *const kernels[] = {"gaussian", "cauchy", "log_barrier", "inverse_barrier",
                                      nullptr};
static const char *const sides[] = {"auto", "above", "below", nullptr};
static const char *const solvers[] = {"newton", "fg", "sg", "sag", "iag", nullptr};

enum kind {
    NUMBER,
    WHOLE,
    /* For these two, the library takes 0 to mean "choose for me", which here is null. */
    POSITIVE_NUMBER,
    POSITIVE_WHOLE,
    FLAG,
    CHOICE,
};

#define OF(model) (1U << REGRESSION_##model)
#define LINEAR (~(OF(GAUSSIAN_NB) | OF(KNN)))
#define FIELD(name) offsetof(struct regression_params, name)

static const struct parameter {
    const char *name;
    size_t offset;
    unsigned models;
    enum kind kind;
    const char *const *choices;
} parameters[] = {
    {"alpha", FIELD(alpha), OF(BARRIER) | OF(RIDGE) | OF(LASSO) | OF(ELASTIC_NET), NUMBER, nullptr},
    {"l1_ratio", FIELD(l1_ratio), OF(BARRIER) | OF(ELASTIC_NET), NUMBER, nullptr},
    {"repulsion_ratio", FIELD(repulsion_ratio), OF(BARRIER), NUMBER, nullptr},
    {"repulsion_point", FIELD(repulsion_point), OF(BARRIER), NUMBER, nullptr},
    {"repulsion_width", FIELD(repulsion_width), OF(BARRIER), POSITIVE_NUMBER, nullptr},
    {"kernel", FIELD(kernel), OF(BARRIER), CHOICE, kernels},
    {"repulsion_side", FIELD(repulsion_side), OF(BARRIER), CHOICE, sides},
    {"step", FIELD(step), OF(SGD), POSITIVE_NUMBER, nullptr},
    {"residual_threshold", FIELD(residual_threshold), OF(RANSAC), POSITIVE_NUMBER, nullptr},
    {"min_samples", FIELD(min_samples), OF(RANSAC), POSITIVE_WHOLE, nullptr},
    {"max_trials", FIELD(max_trials), OF(RANSAC), WHOLE, nullptr},
    {"C", FIELD(c), OF(LOGISTIC), NUMBER, nullptr},
    {"solver", FIELD(solver), OF(LOGISTIC), CHOICE, solvers},
    {"var_smoothing", FIELD(var_smoothing), OF(GAUSSIAN_NB), NUMBER, nullptr},
    {"k", FIELD(k), OF(KNN), WHOLE, nullptr},
    {"seed", FIELD(seed), OF(SGD) | OF(RANSAC) | OF(LOGISTIC), WHOLE, nullptr},
    {"degree", FIELD(degree), ~0U, WHOLE, nullptr},
    {"fit_intercept", FIELD(fit_intercept), LINEAR, FLAG, nullptr},
    {"tol", FIELD(tol), LINEAR, NUMBER, nullptr},
    {"max_iter", FIELD(max_iter), LINEAR, WHOLE, nullptr},
};

G_STATIC_ASSERT(G_N_ELEMENTS(models) == REGRESSION_KNN + 2);
G_STATIC_ASSERT(sizeof(enum regression_kernel) == sizeof(unsigned));

static bool belongs_to(const struct parameter *parameter, unsigned model)
{
    return parameter->models >> model & 1;
}

static bool find_choice(const char *const *choices, const char *name, unsigned *index)
{
    for (unsigned i = 0; name && choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], name) == 0) {
            *index = i;
            return true;
        }
    }
    return false;
}

static char *quote(const char *untrusted)
{
    g_autofree char *start = g_strndup(untrusted, LONGEST_QUOTE);
    return printable_text(start);
}

static char *read_choice(const char *what, const char *const *choices, const json_t *value,
                         unsigned *index)
{
    if (find_choice(choices, json_string_value(value), index))
        return nullptr;
    g_autofree char *known = g_strjoinv(", ", (char **)choices);
    if (!json_is_string(value))
        return g_strdup_printf("%s must be one of %s", what, known);
    g_autofree char *given = quote(json_string_value(value));
    return g_strdup_printf("unknown %s \"%s\": choose from %s", what, given, known);
}

static char *read_value(const struct parameter *parameter, const json_t *value, void *field)
{
    const char *name = parameter->name;
    enum kind kind = parameter->kind;
    if (kind == CHOICE)
        return read_choice(name, parameter->choices, value, field);
    if (kind == FLAG) {
        *(bool *)field = json_is_true(value);
        return json_is_boolean(value) ? nullptr : g_strdup_printf("%s must be true or false", name);
    }

    double number = json_number_value(value);
    if (!json_is_number(value))
        return g_strdup_printf("%s must be a number", name);
    if ((kind == POSITIVE_NUMBER || kind == POSITIVE_WHOLE) && number <= 0)
        return g_strdup_printf("%s must be positive", name);
    if (kind == NUMBER || kind == POSITIVE_NUMBER)
        *(double *)field = number;
    else if (number >= 0 && number <= G_MAXUINT && number == floor(number))
        *(unsigned *)field = (unsigned)number;
    else
        return g_strdup_printf("%s must be a whole number, not negative and below 2^32", name);
    return nullptr;
}

static char *read_parameter(const char *name, const json_t *value, struct regression_params *params)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++) {
        const struct parameter *parameter = &parameters[i];
        if (belongs_to(parameter, params->model) && g_ascii_strcasecmp(parameter->name, name) == 0)
            return json_is_null(value)
                       ? nullptr
                       : read_value(parameter, value, (char *)params + parameter->offset);
    }
    g_autofree char *given = quote(name);
    GString *error = g_string_new(nullptr);
    g_string_printf(error, "unknown parameter \"%s\": %s takes", given, models[params->model]);
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        if (belongs_to(&parameters[i], params->model))
            g_string_append_printf(error, " %s,", parameters[i].name);
    return g_string_free(g_string_truncate(error, error->len - 1), false);
}

char *parameters_read(const json_t *problem, struct regression_params *params)
{
    const json_t *name = json_object_get(problem, "model");
    unsigned model = REGRESSION_BARRIER;
    char *error =
        name && !json_is_null(name) ? read_choice("model", models, name, &model) : nullptr;
    if (error)
        return error;
    *params = regression_defaults(model);

    json_t *given = json_object_get(problem, "params");
    if (given && !json_is_null(given) && !json_is_object(given))
        return g_strdup("params must be an object");
    for (void *at = json_object_iter(given); at && !error; at = json_object_iter_next(given, at))
        error = read_parameter(json_object_iter_key(at), json_object_iter_value(at), params);
    return error;
}

bool problem_is_classifier(const char *model)
{
    unsigned index;
    return find_choice(models, model, &index) && regression_is_classifier(index);
}

static void describe_model(GString *text, unsigned model)
{
    size_t line_start = text->len;
    g_string_append_printf(text, "  %-*s", HELP_INDENT - 2, models[model]);
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++) {
        const struct parameter *parameter = &parameters[i];
        if (!belongs_to(parameter, model))
            continue;
        g_autofree char *choices =
            parameter->choices ? g_strjoinv("|", (char **)parameter->choices) : nullptr;
        g_autofree char *word = g_strjoin("=", parameter->name, choices, nullptr);
        if (text->len - line_start + strlen(word) >= HELP_COLUMNS) {
            line_start = text->len + 1;
            g_string_append_printf(text, "\n%*s", HELP_INDENT, "");
        }
        g_string_append_printf(text, " %s", word);
    }
    g_string_append_c(text, '\n');
}

char *problem_describe_models(void)
{
    GString *text = g_string_new(nullptr);
    for (unsigned model = 0; models[model]; model++)
        describe_model(text, model);
    return g_string_free(text, false);
}
