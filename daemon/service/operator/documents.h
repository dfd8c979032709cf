/* The host and its VMs as JSON. docs/cli.md lists the fields. */
#pragma once

#include "service/vm_list.h"

#include <jansson.h>

enum vm_view {
    VIEW_FULL,
    VIEW_TABLE, /* only what `aerostat status` prints */
    VIEW_TREND, /* and what `aerostat top` draws */
    VIEW_NAMES,
};

/* The status without its list of VMs. */
json_t *daemon_document(const struct daemon *daemon);

json_t *vm_document(const struct managed_vm *vm, enum vm_view view, double now_s);

/* The full view, with the window, the fit, the headroom and the settings. */
json_t *explain_document(const struct daemon *daemon, const struct managed_vm *vm, double now_s);
