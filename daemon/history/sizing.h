/* From a forecast peak to a size. Sizes are MiB. */
#pragma once

#include "history/forecast.h"

/* A peak is forecast only from this much history, and is provisional until the second. */
#define LEAST_HISTORY_S DAY_S
#define SETTLED_HISTORY_S (WEEK_DAYS * DAY_S)

/* A round size with room for a spike above a day's usual peak, and a margin above the highest. */
double size_for_peaks_mib(double usual_mib, double highest_mib);

/* `working` is need plus hot cache. Only the need's growth counts, as cache grows into any size.
 * NAN with too little history. */
double recommended_mib(const struct forecast *need, const struct forecast *working);
