/* The command line of `aerostat fit FILE.csv`. */
#pragma once

#include "trace/table.h"

#include <aerostat/regression.h>
#include <jansson.h>

/* Null: not given. */
struct fit_options {
    char **paths;
    char *target;
    char **features;
    char *weights;
    char *recency;
    enum regression_weighting weighting;
    double weighting_parameter; /* 0: the usual one */
    char *model;
    json_t *params;
    char **queries;
    char *plot_path;
    gboolean json;
    struct table_style style;
};

/* Exits after --help. `options` needs clearing even after a failure. */
bool fit_options_parse(struct fit_options *options, char **argv, GError **error);
void fit_options_clear(struct fit_options *options);
