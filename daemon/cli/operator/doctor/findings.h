/* What `aerostat doctor` has found, as a JSON array, and how it is printed. */
#pragma once

#include <glib.h>
#include <jansson.h>

enum severity {
    SEVERITY_NOTE, /* worth knowing; does not change the exit code */
    SEVERITY_WARNING,
    SEVERITY_ERROR,
};

/* `check` is a stable word for scripts. All texts must be printable. */
void add_finding(json_t *findings, enum severity severity, const char *check, const char *subject,
                 const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Adds to the last finding: a sentence, then the exact line to run or to write. */
void add_advice(json_t *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);
void add_change(json_t *findings, const char *format, ...) G_GNUC_PRINTF(2, 3);

size_t count_findings(const json_t *findings, enum severity severity);

/* VMs with the same finding share one entry, so that their changes can be pasted as a block. */
void print_findings(const json_t *findings);

/* One word for the shell, quoted if need be. The caller frees it. */
char *shell_word(const char *printable);
