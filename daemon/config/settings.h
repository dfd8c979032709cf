/* The table of settings, which drives parsing, checks, help and the dump. */
#pragma once

#include <glib.h>

enum key {
    KEY_QMP,
    KEY_LIBVIRT,
    KEY_PROXMOX,
    KEY_INCUS,
    KEY_BUDGET,
    KEY_HOST_RESERVE,
    KEY_TUNE_HOST,
    KEY_INTERVAL,
    KEY_DRY_RUN,
    KEY_CONTROL_SOCKET,
    KEY_CONTROL_GROUP,
    KEY_STATE_DIR,
    KEY_METRICS_LISTEN,
    KEY_RECORD_DIR,
    KEY_RECORD_LIMIT,
    KEY_HISTORY_LIMIT,

    KEY_FLOOR,
    KEY_CEILING,
    KEY_RECLAIM,
    KEY_SHARES,
    KEY_MIN_HEADROOM,
    KEY_BURST_RATE,
    KEY_CACHE,
    KEY_WARMUP,
    KEY_RISK,
    KEY_WINDOW,
    KEY_WEIGHTING,
    KEY_WEIGHTING_POWER,
    KEY_MODEL,
    KEY_DEGREE,
    KEY_SOLVER,
    KEY_KERNEL,
    KEY_BARRIER_WIDTH,
    KEY_ALPHA,
    KEY_L1_RATIO,
    KEY_REPULSION_RATIO,

    KEY_COUNT,
    FIRST_VM_KEY = KEY_FLOOR,
};

enum value_kind {
    VALUE_SIZE,
    VALUE_RATE,
    VALUE_DURATION,
    VALUE_INTEGER,
    VALUE_TICKS,
    VALUE_REAL,
    VALUE_CHOICE,
    VALUE_SWITCH, /* yes or no */
    VALUE_TEXT,   /* `most` bounds its length */
    VALUE_URI,
    VALUE_ADDRESS,
};

/* What a setting takes beside the values of its kind. */
constexpr int TAKES_AUTO = 1 << 0;
constexpr int TAKES_OFF = 1 << 1;
constexpr int TAKES_PERCENT = 1 << 2;

struct setting {
    const char *name;
    const char *default_text;
    const char *meaning;
    enum value_kind kind;
    unsigned takes;
    double least;
    double most;
    const char *const *choices; /* in the order of their enum, then null */
};

extern const struct setting settings[KEY_COUNT];

/* Ignores letter case. The error names the nearest key. */
bool find_key(const char *name, enum key *ret_key, GError **error);
