/* Feeds rows to the daemon's own controller, as a dry run of one guest on an endless host. */
#pragma once

#include "cli/replay/steps.h"
#include "control/controller.h"

struct driver {
    struct controller *controller;
    struct guest *guest;
    const enum forecast_model *model; /* Null: the configured one */
    double interval_s;
    int64_t size_bytes; /* that the balloon would have */
    size_t ticks;
};

void driver_init(struct driver *driver, const struct config *config,
                 const enum forecast_model *model);
void driver_clear(struct driver *driver);

/* One sample and one tick, for a row with a value. Returns the size chosen. */
int64_t driver_step(struct driver *driver, const struct step *step);
