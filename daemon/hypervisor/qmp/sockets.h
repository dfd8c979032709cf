/* A monitor for each socket that matches a glob. */
#pragma once

#include "hypervisor/hypervisor.h"

/* `backend` is what its VMs give as theirs, and must outlive it. */
struct hypervisor *sockets_open(struct event_base *loop, const struct hypervisor_listener *listener,
                                const char *socket_glob, const char *backend);
