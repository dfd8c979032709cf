/* Names each VM that did not get all its memory back, with the command that mends it. */
#pragma once

#include "service/daemon.h"

/* Once the controller has given back what it can. */
void log_vms_left_small(const struct daemon *daemon, enum departure departure);

/* Once the wait for the hypervisors is over. */
void log_unconfirmed_orders(const struct daemon *daemon);
