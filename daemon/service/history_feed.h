/* Tells the history what the daemon sees. */
#pragma once

#include "history/history.h"
#include "service/daemon.h"

/* Its problems become one of the daemon's troubles. */
struct history *history_feed_open(const struct daemon *daemon);
void history_feed_configure(const struct daemon *daemon); /* at the start, and on each reload */

/* At each tick, and before a question so that its answer is current. */
void history_feed(const struct daemon *daemon, double now_s);
