#include "control/demand/network.h"

#include "control/demand/network_weights.h"
#include "control/demand/signal_math.h"

#include <stddef.h>

/* A layer's table has a row for each input, and then a row of biases. */
_Static_assert(sizeof(first_layer) == sizeof(float[SIGNAL_COUNT + 1][FIRST_WIDTH]),
               "the signals have changed: run tests/prior/fit_prior.py");

static inline void apply_layer(const float *table, const float *inputs, size_t input_count,
                               float *restrict ret_outputs, size_t width)
{
    for (size_t out = 0; out < width; out++)
        ret_outputs[out] = table[input_count * width + out];
    for (size_t in = 0; in < input_count; in++)
        for (size_t out = 0; out < width; out++)
            ret_outputs[out] += inputs[in] * table[in * width + out];
}

static inline void rectify(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = larger(values[i], 0);
}

float network_headroom(const float *signals)
{
    float first[FIRST_WIDTH];
    float second[SECOND_WIDTH];
    float log_headroom;

    apply_layer(first_layer, signals, SIGNAL_COUNT, first, FIRST_WIDTH);
    rectify(first, FIRST_WIDTH);
    apply_layer(second_layer, first, FIRST_WIDTH, second, SECOND_WIDTH);
    rectify(second, SECOND_WIDTH);
    apply_layer(last_layer, second, SECOND_WIDTH, &log_headroom, 1);
    return expf(smaller(log_headroom, 0));
}
