/* One scrape, in Prometheus's text format. docs/monitoring.md lists the metrics. */
#pragma once

#include "service/vm_list.h"

struct scrape;

struct scrape *scrape_new(const struct daemon *daemon);
void scrape_free(struct scrape *scrape);

/* The next few lines, valid until the next call; null after the last. */
const GString *scrape_next(struct scrape *scrape);
