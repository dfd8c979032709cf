#include "vector.h"

#include <aerostat/regression.h>

static double weight_at(enum regression_weighting weighting, double parameter, double age)
{
    switch (weighting) {
    case REGRESSION_WEIGHTING_INVERSE:
        return pow(age, -parameter);
    case REGRESSION_WEIGHTING_GAUSSIAN:
        return exp(-square(age / parameter) / 2);
    case REGRESSION_WEIGHTING_EXPONENTIAL:
        return exp(-age / parameter);
    default:
        return 1;
    }
}

void regression_recency_weights(enum regression_weighting weighting, double parameter, size_t count,
                                double *weights)
{
    for (size_t i = 0; i < count; i++)
        weights[i] = weight_at(weighting, parameter, (double)(count - i));
}
