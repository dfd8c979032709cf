/* Asks the daemon. Errors are printable. */
#pragma once

#include "cli/operator/options.h"

#include <jansson.h>

#define PATIENCE_S 10

#define CLIENT_ERROR g_quark_from_static_string("aerostat-client")

enum client_error {
    CLIENT_FAILED,
    CLIENT_DAEMON_ABSENT,
    CLIENT_DAEMON_SILENT,
};

/* Prints it, and returns the exit code for it. */
int report_error(const GError *error);

/* Fills in `socket_path` from the configuration, unless it is set. */
bool find_socket(struct options *options, GError **error);

/* `vm` may be null. A refusal is an error. */
json_t *ask_daemon(const char *socket_path, const char *command, const char *vm, int patience_s,
                   GError **error);

json_t *ask_daemon_with(const char *socket_path, const json_t *request, int patience_s,
                        GError **error);

/* Asks about `options->vm`, and prints the answer: as it came under --json, else with `print`.
 * Returns an exit code. */
int ask_and_print(struct options *options, const char *command, void (*print)(const json_t *));
