/* Other managers' sizing rules, to compare with. Each is its formula for what a guest needs, one
 * decision a row, between aerostat's floor and ceiling; their timers and host policies are left
 * out. */
#pragma once

#include "cli/replay/score.h"

size_t peer_count(void);
const char *peer_name(size_t peer);

/* With the margin that the peer ships. */
struct score peer_score(size_t peer, const struct replay_subject *subject);

/* With its margin scaled until it leaves as much slack as `rival`, or just over. */
struct score peer_score_at_equal_slack(size_t peer, const struct replay_subject *subject,
                                       const struct score *rival);
