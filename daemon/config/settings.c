#include "config/settings.h"

#include "config/config.h"
#include "config/error.h"

#include <limits.h>
#include <sys/un.h>

#define CHOICES(...) VALUE_CHOICE, .choices = ((const char *const[]){__VA_ARGS__, nullptr})
#define SIZE_FROM(least_bytes) .least = (least_bytes), .most = LARGEST_SIZE_BYTES
#define LONGEST_PATH (PATH_MAX - 1)
#define LONGEST_SOCKET_PATH (sizeof((struct sockaddr_un){}.sun_path) - 1)

const struct setting settings[KEY_COUNT] = {
    [KEY_QMP] = {"qmp", "off", "Glob of QMP sockets, rescanned while running", VALUE_TEXT,
                 TAKES_OFF, .most = LONGEST_PATH},
    [KEY_LIBVIRT] = {"libvirt", "auto", "A URI, off, or auto: qemu:///system if present", VALUE_URI,
                     TAKES_AUTO | TAKES_OFF, .most = LONGEST_PATH},
    [KEY_PROXMOX] = {"proxmox", "auto", "Manage Proxmox VE's VMs: auto, on or off", VALUE_SWITCH,
                     .takes = TAKES_AUTO},
    [KEY_INCUS] = {"incus", "on", "Manage Incus's VMs, if there are any", .kind = VALUE_SWITCH},
    [KEY_BUDGET] = {"budget", "auto", "Cap on the sum of sizes; auto follows free memory",
                    VALUE_SIZE, TAKES_AUTO | TAKES_PERCENT, SIZE_FROM(MIB)},
    [KEY_HOST_RESERVE] = {"host_reserve", "auto", "Kept for the host; auto is 10%, from 1G to 8G",
                          VALUE_SIZE, TAKES_AUTO | TAKES_PERCENT, SIZE_FROM(0)},
    [KEY_TUNE_HOST] = {"tune_host", "yes", "The service keeps huge pages from undoing savings",
                       .kind = VALUE_SWITCH},
    [KEY_INTERVAL] = {"interval", "1s", "One tick", VALUE_DURATION, .least = 0.01, .most = 60},
    [KEY_DRY_RUN] = {"dry_run", "no", "Decide and log, but move no balloon", .kind = VALUE_SWITCH},
    [KEY_CONTROL_SOCKET] = {"control_socket", "/run/aerostat/control",
                            "Where the aerostat command connects", VALUE_TEXT,
                            .most = LONGEST_SOCKET_PATH},
    [KEY_CONTROL_GROUP] = {"control_group", "off", "A group that may read through that socket",
                           VALUE_TEXT, TAKES_OFF, .most = LOGIN_NAME_MAX},
    [KEY_STATE_DIR] = {"state_dir", "/var/lib/aerostat", "Holds what survives a restart",
                       VALUE_TEXT, .most = LONGEST_PATH},
    [KEY_METRICS_LISTEN] = {"metrics_listen", "off", "ADDRESS:PORT of the Prometheus endpoint",
                            VALUE_ADDRESS, .takes = TAKES_OFF},
    [KEY_RECORD_DIR] = {"record_dir", "off", "Where to record samples for aerostat replay",
                        VALUE_TEXT, TAKES_OFF, .most = LONGEST_PATH},
    [KEY_RECORD_LIMIT] = {"record_limit", "1G", "Disk space for those recordings", VALUE_SIZE,
                          SIZE_FROM(MIB)},
    [KEY_HISTORY_LIMIT] = {"history_limit", "1G", "Disk space for the history in state_dir, or off",
                           VALUE_SIZE, TAKES_OFF, SIZE_FROM(MIB)},

    [KEY_FLOOR] = {"floor", "auto", "Never below this; auto is ceiling/4, at least 512M",
                   VALUE_SIZE, TAKES_AUTO | TAKES_PERCENT, SIZE_FROM(0)},
    [KEY_CEILING] = {"ceiling", "auto", "Never above this; auto is the configured size", VALUE_SIZE,
                     TAKES_AUTO | TAKES_PERCENT, SIZE_FROM(MIB)},
    [KEY_RECLAIM] = {"reclaim", "auto", "When to shrink: auto, always, trim, pressure or never",
                     CHOICES("auto", "always", "pressure", "never", "trim")},
    [KEY_SHARES] = {"shares", "1000", "The VM's claim in a shortage", VALUE_INTEGER, .least = 1,
                    .most = 1000000},
    [KEY_MIN_HEADROOM] = {"min_headroom", "auto", "Least spare memory; auto keeps 12% available",
                          VALUE_SIZE, TAKES_AUTO | TAKES_PERCENT, SIZE_FROM(MIB)},
    [KEY_BURST_RATE] = {"burst_rate", "3G/s", "The fastest allocation to keep a reserve for",
                        VALUE_RATE, .least = MIB, .most = 1024 * GIB},
    [KEY_CACHE] = {"cache", "probe", "Page cache: probe for the part in use, or keep all",
                   CHOICES("probe", "keep")},
    [KEY_WARMUP] = {"warmup", "60s", "No shrinking for this long after a boot", VALUE_DURATION,
                    .most = 7 * 24 * 3600},
    [KEY_RISK] = {"risk", "1", "Higher saves more memory and falls short more often", VALUE_REAL,
                  .least = 0.01, .most = 100},
    [KEY_WINDOW] = {"window", "60", "Ticks of history in each fit", VALUE_TICKS, .least = 2,
                    .most = 3600},
    [KEY_WEIGHTING] = {"weighting", "inverse", "How fast older ticks lose weight",
                       CHOICES("inverse", "gaussian", "exponential", "uniform")},
    [KEY_WEIGHTING_POWER] = {"weighting_power", "1", "The power of the inverse weighting",
                             VALUE_REAL, .most = 10},
    [KEY_MODEL] = {"model", "barrier", "The forecaster",
                   CHOICES("barrier", "ols", "ridge", "lasso", "elastic_net", "bayesian_ridge",
                           "sgd", "ransac", "logistic", "gaussian_nb", "knn")},
    [KEY_DEGREE] = {"degree", "1", "Degree of the fitted trend", VALUE_INTEGER, .least = 1,
                    .most = 5},
    [KEY_SOLVER] = {"solver", "newton", "Solver of the logistic model",
                    CHOICES("newton", "fg", "sg", "sag", "iag")},
    [KEY_KERNEL] = {"kernel", "log_barrier", "Shape of the barrier at the floor",
                    CHOICES("gaussian", "cauchy", "log_barrier", "inverse_barrier")},
    [KEY_BARRIER_WIDTH] = {"barrier_width", "128M", "How far above the floor the barrier is felt",
                           VALUE_SIZE, TAKES_PERCENT, SIZE_FROM(MIB)},
    [KEY_ALPHA] = {"alpha", "1", "Strength of the barrier and the penalties", VALUE_REAL,
                   .most = 1e6},
    [KEY_L1_RATIO] = {"l1_ratio", "0", "The share of alpha that ignores weak trends", VALUE_REAL,
                      .most = 1},
    [KEY_REPULSION_RATIO] = {"repulsion_ratio", "1", "The share of alpha that goes to the barrier",
                             VALUE_REAL, .most = 1},
};

bool find_key(const char *name, enum key *ret_key, GError **error)
{
    const char *names[KEY_COUNT + 1] = {nullptr};
    for (enum key key = 0; key < KEY_COUNT; key++) {
        names[key] = settings[key].name;
        if (g_ascii_strcasecmp(name, names[key]) == 0) {
            *ret_key = key;
            return true;
        }
    }
    return refuse_unknown(error, "key", name, names);
}

void config_print_help(FILE *out)
{
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (key == 0)
            fputs("Settings of [daemon], with their defaults:\n", out);
        if (key == FIRST_VM_KEY)
            fputs("\nSettings of [defaults] and [vm GLOB]:\n", out);

        const int column = 26;
        int width = fprintf(out, "  %s=%s", settings[key].name, settings[key].default_text);
        if (width > column) {
            fputc('\n', out);
            width = 0;
        }
        fprintf(out, "%*s  %s\n", column - width, "", settings[key].meaning);
    }
}
