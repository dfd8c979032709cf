/* The control socket's file, and who is on the other end. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#define NO_GROUP ((gid_t) - 1)

enum access {
    ACCESS_NONE,
    ACCESS_READ,
    ACCESS_CHANGE,
};

/* A bound, non-blocking socket that is not listening yet; or -1. */
int control_socket_bind(const char *path, gid_t read_group, GError **error);

enum access peer_access(int fd, gid_t read_group);
