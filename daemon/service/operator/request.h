/* Carries out one request from the control socket. docs/cli.md describes the protocol. */
#pragma once

#include "service/operator/reply.h"

#define LARGEST_REQUEST_BYTES 16384

/* `text` is untrusted. There is always a reply, if only an error. */
struct reply *answer_request(const struct daemon *daemon, const char *text, size_t length,
                             bool may_change);
