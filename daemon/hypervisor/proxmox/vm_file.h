/* What aerostat needs from a Proxmox VM's configuration file. */
#pragma once

#include "control/observation.h"

#include <stddef.h>

/* Proxmox's cluster file system holds no larger file. */
#define LARGEST_VM_FILE_BYTES MIB

struct vm_file {
    char *name;            /* Null if it has none; the caller frees it */
    int64_t memory_bytes;  /* `memory:`; 0 if it has none */
    int64_t minimum_bytes; /* `balloon:`; 0 if it has none */
    unsigned minimum_line;
    enum obstacle obstacle;
    bool is_windows;
    bool starts_at_minimum;      /* and pvestatd never raises it */
    bool defines_deflate_on_oom; /* in `args:`, perhaps as a pending change */
    bool awaits_end_of_obstacle; /* a pending change adds its balloon or removes its hugepages */
};

/* Returns null, or what is wrong with the text; the caller frees that. */
char *vm_file_parse(const char *text, size_t length, struct vm_file *ret_file);
