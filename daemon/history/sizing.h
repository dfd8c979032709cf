/* From a forecast peak to a size. Sizes are MiB. */
#pragma once

#include "history/forecast.h"

#define PLANNED_DAYS 30 /* of growth */

/* A peak is forecast only from this much history, and is provisional until the second. */
#define LEAST_HISTORY_S DAY_S
#define SETTLED_HISTORY_S (WEEK_DAYS * DAY_S)

/* A round size that leaves a margin above the peak. */
double size_for_peak_mib(double peak_mib);

/* `working` is need plus hot cache. Only the need's growth counts, as cache grows into any size.
 * NAN with too little history. */
double recommended_mib(const struct forecast *need, const struct forecast *working);
