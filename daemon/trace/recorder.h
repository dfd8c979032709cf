/* Records each VM's need, a row a tick, in files that `aerostat replay` reads. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct recorder;

/* Both texts are untrusted. */
struct recorded_row {
    const char *vm_key; /* tells VMs of one name apart */
    const char *vm_name;
    double unix_time_s;
    int64_t need_bytes;
    int64_t maximum_bytes;
};

/* Creates `directory` if it is missing. Its recordings stay within `limit_bytes` together: the
 * oldest rows go first. */
struct recorder *recorder_open(const char *directory, int64_t limit_bytes, GError **error);

/* Only buffers. Returns false if the row is dropped, as the buffer is full. */
gboolean recorder_add(struct recorder *recorder, const struct recorded_row *row);

/* Once a tick: writes a bounded share of what is buffered, and holds no descriptor afterwards.
 * Fails for as long as writing fails, with bounded memory. */
gboolean recorder_flush(struct recorder *recorder, GError **error);

/* Writes the rest. */
void recorder_close(struct recorder *recorder);
