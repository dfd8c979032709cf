/* The CPU time that recording adds to a tick, with files being started and deleted. */
#include "bench/clock.h"

#include "control/units.h"
#include "trace/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TICKS 900
#define LIMIT_BYTES_PER_VM (16 * KIB)

static void remove_files(const char *directory)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, nullptr);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, nullptr);
        unlink(path);
    }
    rmdir(directory);
}

static double tick_cost_s(int vm_count)
{
    g_autofree char *directory = g_dir_make_tmp("aerostat-bench-XXXXXX", nullptr);
    struct recorder *recorder = recorder_open(directory, vm_count * LIMIT_BYTES_PER_VM, nullptr);
    double start_s = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    for (int tick = 0; tick < TICKS; tick++) {
        for (int vm = 0; vm < vm_count; vm++) {
            char name[16];
            snprintf(name, sizeof name, "vm%d", vm);
            recorder_add(recorder, &(struct recorded_row){name, name, 1.8e9 + tick,
                                                          GIB + tick * MIB, 8 * GIB});
        }
        if (!recorder_flush(recorder, nullptr))
            abort();
    }
    double cost_s = (clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start_s) / TICKS;
    recorder_close(recorder);
    remove_files(directory);
    return cost_s;
}

int main(void)
{
    printf("%12s %14s\n", "VMs recorded", "CPU us a tick");
    for (int vm_count = 10; vm_count <= 1000; vm_count *= 10)
        printf("%12d %14.0f\n", vm_count, tick_cost_s(vm_count) * 1e6);
    return 0;
}
