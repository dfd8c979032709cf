#include "control/demand/network.h"

#include "control/demand/network_weights.h"
#include "control/demand/signal_math.h"

#include <string.h>

/* A layer's table has a row for each input, and then a row of biases. */
static_assert(sizeof(first_layer) == sizeof(float[SIGNAL_COUNT + 1][FIRST_WIDTH]),
              "the signals have changed: run tests/prior/fit_prior.py");

/* Outputs below `least` are raised to it. */
static inline void apply_layer(const float *table, const float *inputs, size_t input_count,
                               float *restrict ret_outputs, size_t width, float least)
{
    memcpy(ret_outputs, &table[input_count * width], width * sizeof(float));
    for (size_t in = 0; in < input_count; in++)
        for (size_t out = 0; out < width; out++)
            ret_outputs[out] += inputs[in] * table[in * width + out];
    for (size_t out = 0; out < width; out++)
        ret_outputs[out] = larger(ret_outputs[out], least);
}

float network_headroom(const struct signal_state *state)
{
    float signals[SIGNAL_COUNT], first[FIRST_WIDTH], second[SECOND_WIDTH], log_headroom;

    signals_describe(state, signals);
    apply_layer(first_layer, signals, SIGNAL_COUNT, first, FIRST_WIDTH, 0);
    apply_layer(second_layer, first, FIRST_WIDTH, second, SECOND_WIDTH, 0);
    apply_layer(last_layer, second, SECOND_WIDTH, &log_headroom, 1, -INFINITY);
    return expf(smaller(log_headroom, 0));
}
