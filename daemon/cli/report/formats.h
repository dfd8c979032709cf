/* A report's document, for people. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#define NOTHING_RECORDED "Nothing was recorded in this period."
#define MORE_VMS_NOTE "There were too many VMs to list. These are the ones seen last."

void print_report(const json_t *report);

/* One page that needs no other file, and runs no script. `host_name` is untrusted. */
void write_page(const json_t *report, const char *host_name, FILE *out);
