/* The one kernel setting that the service changes: khugepaged's max_ptes_none.
 *
 * At its default of 511, one present page is enough for khugepaged to fill the 2 MiB around it, so
 * it slowly takes back what a balloon has freed. At 0 it only merges ranges that are whole. */
#pragma once

#include <glib.h>

#define KHUGEPAGED_UNCHANGED (-1)

/* Each returns the setting's former value (stop) or its new one (restore), or else
 * KHUGEPAGED_UNCHANGED, with `error` set if that is a failure. The former value waits in the file
 * `saved_path`, so that another process can restore it. */
int khugepaged_stop_refilling(const char *setting_path, const char *saved_path, GError **error);

/* Leaves alone a setting that someone else has changed since. */
int khugepaged_restore(const char *setting_path, const char *saved_path, GError **error);
