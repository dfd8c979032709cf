#include "cli/replay/peers.h"

#include <math.h>

#define MEAN_ROWS 10
#define PEAK_BLOCKS 10
#define PEAK_BLOCK_ROWS 30
#define WIDEST_MARGIN_OCTAVES 10 /* the search spans 1/1024 to 1,024 times the shipped margin */
#define SEARCH_STEPS 12

struct peer_state {
    double margin; /* 1 is as shipped */
    double size_bytes;
    size_t row;
    double recent_bytes[MEAN_ROWS];
    double block_peaks_bytes[PEAK_BLOCKS];
};

static double hyper_v(struct peer_state *state, double used_bytes)
{
    return used_bytes * (1 + 0.2 * state->margin);
}

static double qmemman(struct peer_state *state, double used_bytes)
{
    double wanted_bytes = used_bytes * (1 + 0.3 * state->margin);
    double change_bytes = wanted_bytes - state->size_bytes;
    bool worth_it = change_bytes > 15.0 * MIB || change_bytes < -150.0 * MIB;
    return worth_it ? wanted_bytes : state->size_bytes;
}

static double mom(struct peer_state *state, double used_bytes)
{
    state->recent_bytes[state->row % MEAN_ROWS] = used_bytes;
    size_t count = MIN(state->row + 1, MEAN_ROWS);
    double sum_bytes = 0;
    for (size_t i = 0; i < count; i++)
        sum_bytes += state->recent_bytes[i];
    double wanted_bytes = sum_bytes / (double)count + 0.2 * state->margin * state->size_bytes;
    return fmax(wanted_bytes, 0.95 * state->size_bytes);
}

static double kvm_balloond(struct peer_state *state, double used_bytes)
{
    double wanted_bytes = fmax(used_bytes + state->margin * GIB, state->size_bytes - GIB);
    bool worth_it = fabs(wanted_bytes - state->size_bytes) >= fmin(state->margin, 1) * 512 * MIB;
    return worth_it ? wanted_bytes : state->size_bytes;
}

/* The peak of the last 300 rows or so stands in for its percentile of daily peaks. */
static double vertical_pod_autoscaler(struct peer_state *state, double used_bytes)
{
    double *block = &state->block_peaks_bytes[state->row / PEAK_BLOCK_ROWS % PEAK_BLOCKS];
    *block = state->row % PEAK_BLOCK_ROWS == 0 ? used_bytes : MAX(*block, used_bytes);
    double peak_bytes = 0;
    for (size_t i = 0; i < PEAK_BLOCKS; i++)
        peak_bytes = MAX(peak_bytes, state->block_peaks_bytes[i]);
    return peak_bytes * (1 + 0.15 * state->margin);
}

static const struct peer {
    const char *name;
    double (*size_bytes)(struct peer_state *state, double used_bytes);
} peers[] = {
    {"Hyper-V: use + 20%", hyper_v},
    {"qmemman: use + 30%", qmemman},
    {"MOM: mean use + 20% of size", mom},
    {"kvm_balloond: use + 1G", kvm_balloond},
    {"VPA: long peak + 15%", vertical_pod_autoscaler},
};

size_t peer_count(void)
{
    return G_N_ELEMENTS(peers);
}

const char *peer_name(size_t peer)
{
    return peers[peer].name;
}

static struct score run(size_t peer, const struct replay_subject *subject, double margin)
{
    struct peer_state state = {.margin = margin};
    struct score score = {};
    struct steps steps;
    steps_start(&steps, subject);
    for (const struct step *step; (step = steps_next(&steps));) {
        if (!step->has_value)
            continue;
        if (step->maximum_changed)
            state.size_bytes = (double)step->maximum_bytes;
        int64_t wanted_bytes = (int64_t)peers[peer].size_bytes(&state, (double)step->used_bytes);
        int64_t size_bytes =
            clamp_bytes(wanted_bytes, step->policy.floor_bytes, step->policy.ceiling_bytes);
        score_add(&score, step, size_bytes);
        state.size_bytes = (double)size_bytes;
        state.row++;
    }
    score_finish(&score);
    return score;
}

struct score peer_score(size_t peer, const struct replay_subject *subject)
{
    return run(peer, subject, 1);
}

struct score peer_score_at_equal_slack(size_t peer, const struct replay_subject *subject,
                                       const struct score *rival)
{
    double low = -WIDEST_MARGIN_OCTAVES;
    double high = WIDEST_MARGIN_OCTAVES;
    for (int i = 0; i < SEARCH_STEPS; i++) {
        double middle = (low + high) / 2;
        bool enough = run(peer, subject, exp2(middle)).slack_bytes >= rival->slack_bytes;
        *(enough ? &high : &low) = middle;
    }
    return run(peer, subject, exp2(high));
}
