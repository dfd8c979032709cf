/* The command line of `aerostat replay`. */
#pragma once

#include "trace/trace.h"

struct replay_options {
    char **paths;
    char *config_path;
    char **overrides;
    char *series_path;
    char *plot_path;
    gboolean compare_peers;
    gboolean compare_models;
    gboolean json;
    struct trace_options trace;
};

/* Exits after --help. `options` needs clearing even after a failure. */
bool replay_options_parse(struct replay_options *options, char **argv, GError **error);
void replay_options_clear(struct replay_options *options);
