/* The names of the models and their parameters. The library checks the values' ranges. */
#pragma once

#include <aerostat/regression.h>
#include <jansson.h>

/* Reads a problem's "model" and "params". Returns null, or an error to free with g_free(). */
char *parameters_read(const json_t *problem, struct regression_params *params);
