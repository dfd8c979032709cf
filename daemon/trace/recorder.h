/* Records each VM's need, a row a tick, in files that `aerostat replay` reads. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct recorder;

/* Creates `directory` if it is missing. Its recordings stay within `limit_bytes` together: the
 * oldest rows go first. */
struct recorder *recorder_open(const char *directory, int64_t limit_bytes, GError **error);

/* Only buffers. `vm_name` is untrusted. */
void recorder_add(struct recorder *recorder, const char *vm_name, double unix_time_s,
                  int64_t need_bytes, int64_t maximum_bytes);

/* Once a tick: writes a bounded share of what is buffered, and holds no descriptor afterwards.
 * Fails for as long as writing fails, with bounded memory. */
gboolean recorder_flush(struct recorder *recorder, GError **error);

/* Writes the rest. */
void recorder_close(struct recorder *recorder);
