/* Tells the history what the daemon sees. */
#pragma once

#include "history/history.h"
#include "service/daemon.h"

/* Its problems become one of the daemon's troubles. */
struct history *history_feed_open(const struct daemon *daemon);

/* At each tick, and before a question so that its answer is current. */
void history_feed(const struct daemon *daemon, double now_s);
