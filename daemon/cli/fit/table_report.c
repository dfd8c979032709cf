#include "cli/fit/table_report.h"

#include <math.h>

#define NAMES_LISTED 8

char *fit_headline(const struct study *study)
{
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "%s fit of %s on ", study->model, study->roles->target->name);
    for (size_t i = 0; i < MIN(study->width, NAMES_LISTED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", study_feature_name(study, i));
    if (study->width > NAMES_LISTED)
        g_string_append_printf(text, " and %zu more", study->width - NAMES_LISTED);
    return g_string_free(text, FALSE);
}

char *fit_quality_text(const struct study *study)
{
    struct quality quality = answer_quality(study);
    if (study->classes)
        return g_strdup_printf("accuracy %.1f%% on %zu of the rows fitted", 100 * quality.accuracy,
                               study->judged_count);
    const char *scope = json_object_get(study->answer, "inlier_mask") ? ", on the inliers" : "";
    if (isnan(quality.r_squared))
        return g_strdup_printf("RMS error %.6g%s", quality.rms_error, scope);
    return g_strdup_printf("R^2 %.4f, RMS error %.6g%s", quality.r_squared, quality.rms_error,
                           scope);
}

static void print_data(const struct study *study, const struct fit_options *options, FILE *out)
{
    const struct roles *roles = study->roles;
    fprintf(out, "  Rows      %u", study->y->len);
    if (study->incomplete_rows > 0)
        fprintf(out, "; %zu left out for a missing value, first on line %zu",
                study->incomplete_rows, study->first_incomplete_line);
    if (study->summary_rows > 0)
        fprintf(out, "; %zu of totals left out", study->summary_rows);
    fputc('\n', out);
    if (roles->weights)
        fprintf(out, "  Weights   column %s\n", roles->weights->name);
    if (options->recency)
        fprintf(out, "  Recency   %s, by %s\n", options->recency,
                roles->time ? roles->time->name : "row");
    for (guint i = 0; i < roles->unused->len; i++) {
        const struct column *column = roles->unused->pdata[i];
        fprintf(out, "  Not used  %s (%s)\n", column->name,
                column->kind == COLUMN_TEXT    ? "text"
                : column->kind == COLUMN_EMPTY ? "empty"
                                               : "constant");
    }
    for (guint i = 0; i < roles->features->len; i++) {
        const struct column *column = roles->features->pdata[i];
        g_autofree char *origin = timestamp_text(column->origin_s);
        if (column->kind == COLUMN_DATES)
            fprintf(out, "  Origin    %s counts from %s\n", column->name, origin);
    }
}

static void print_classes(const struct study *study, FILE *out)
{
    g_autofree size_t *counts = g_new0(size_t, study->classes->len);
    for (size_t row = 0; row < study->y->len; row++)
        counts[(size_t)study_at(study->y, row)]++;
    for (guint i = 0; i < MIN(study->classes->len, NAMES_LISTED); i++)
        fprintf(out, "%s%s (%zu)", i ? ", " : "  Classes   ",
                (const char *)study->classes->pdata[i], counts[i]);
    fputs(study->classes->len > NAMES_LISTED ? ", ...\n" : "\n", out);
}

static void print_outcome(const struct study *study, FILE *out)
{
    g_autofree char *quality = fit_quality_text(study);
    fprintf(out, "  Quality   %s\n", quality);
    size_t outliers = 0;
    for (size_t row = 0; row < study->y->len; row++)
        outliers += answer_is_outlier(study, row);
    if (outliers > 0)
        fprintf(out, "  Outliers  %zu\n", outliers);
    bool converged = json_is_true(json_object_get(study->answer, "converged"));
    json_int_t iterations = json_integer_value(json_object_get(study->answer, "n_iter"));
    fprintf(out, "  Solver    %s", json_string_value(json_object_get(study->answer, "solver")));
    if (iterations > 1 || !converged)
        fprintf(out, ", %s after %lld iterations", converged ? "converged" : "NOT converged",
                iterations);
    fputc('\n', out);
}

static void print_coefficients(const struct study *study, FILE *out)
{
    g_autoptr(GPtrArray) terms = answer_term_names(study);
    if (terms->len == 0)
        return;
    if (study->classes)
        fprintf(out, "\nCoefficients, for the log-odds of %s\n",
                (const char *)study->classes->pdata[1]);
    else
        fputs("\nCoefficients\n", out);
    fprintf(out, "%16.8g  (intercept)\n",
            json_number_value(json_object_get(study->answer, "intercept")));
    for (guint i = 0; i < terms->len; i++)
        fprintf(out, "%16.8g  %s\n", answer_number(study, "coef", i),
                (const char *)terms->pdata[i]);
}

static void print_prediction(const struct study *study, size_t query, FILE *out)
{
    for (size_t i = 0; i < study->width; i++)
        fprintf(out, "%s%s = %.12g", i ? ", " : "  ", study_feature_name(study, i),
                study_at(study->queries, query * study->width + i));
    double prediction = answer_number(study, "query_prediction", query);
    if (study->classes)
        fprintf(out, ": %s (probability %.3f)",
                (const char *)study->classes->pdata[(size_t)prediction],
                answer_probability(study, query, (size_t)prediction));
    else
        fprintf(out, ": %.8g", prediction);
    if (json_object_get(study->answer, "query_std"))
        fprintf(out, " (standard deviation %.4g)", answer_number(study, "query_std", query));
    fputc('\n', out);
}

void fit_report_text(const struct study *study, const struct fit_options *options, FILE *out)
{
    g_autofree char *headline = fit_headline(study);
    fprintf(out, "%s\n", headline);
    print_data(study, options, out);
    if (study->classes)
        print_classes(study, out);
    print_outcome(study, out);
    print_coefficients(study, out);
    if (study_query_count(study) > 0)
        fprintf(out, "\nPredictions of %s\n", study->roles->target->name);
    for (size_t query = 0; query < study_query_count(study); query++)
        print_prediction(study, query, out);
}

static json_t *strings_json(const GPtrArray *strings)
{
    json_t *list = json_array();
    for (guint i = 0; i < strings->len; i++)
        json_array_append_new(list, json_string(strings->pdata[i]));
    return list;
}

static void drop_judged_rows(json_t *list, size_t query_count)
{
    for (size_t size = json_array_size(list); size > query_count; size--)
        json_array_remove(list, size - 1);
}

void fit_report_json(const struct study *study)
{
    struct quality quality = answer_quality(study);
    g_autoptr(GPtrArray) terms = answer_term_names(study);
    json_auto_t *report = json_pack(
        "{s:s, s:s, s:o, s:I, s:I}", "model", study->model, "target", study->roles->target->name,
        "terms", strings_json(terms), "rows", (json_int_t)study->y->len, "rows_left_out",
        (json_int_t)study->incomplete_rows + (json_int_t)study->summary_rows);
    /* jansson leaves out a figure that is not finite. */
    if (study->classes) {
        json_object_set_new(report, "classes", strings_json(study->classes));
        json_object_set_new(report, "accuracy", json_real(quality.accuracy));
    } else {
        json_object_set_new(report, "r_squared", json_real(quality.r_squared));
        json_object_set_new(report, "rms_error", json_real(quality.rms_error));
    }
    const char *key;
    json_t *value;
    json_object_foreach(study->answer, key, value)
    {
        if (strcmp(key, "fitted") != 0)
            json_object_set_new(report, key, json_copy(value));
    }
    drop_judged_rows(json_object_get(report, "query_prediction"), study_query_count(study));
    drop_judged_rows(json_object_get(report, "query_probability"), study_query_count(study));
    json_dumpf(report, stdout, JSON_INDENT(2));
    putchar('\n');
}
