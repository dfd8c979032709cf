#include "service/host_tuning.h"

#include "host/khugepaged.h"

static void tune(struct journal *journal, bool is_wanted)
{
    const char *setting_path = g_getenv("AEROSTAT_MAX_PTES_NONE");
    const char *directory = g_getenv("RUNTIME_DIRECTORY");
    if (!setting_path || !directory)
        return;

    /* A reboot clears this folder, as it resets the setting. */
    g_autofree char *saved_path = g_build_filename(directory, "max_ptes_none.saved", nullptr);
    g_autoptr(GError) error = nullptr;
    int former = is_wanted ? khugepaged_stop_refilling(setting_path, saved_path, &error)
                           : khugepaged_restore(setting_path, saved_path, &error);
    if (error)
        journal_log(journal, MESSAGE_HOST_NOT_TUNED, nullptr,
                    "Cannot %s khugepaged's max_ptes_none: %s", is_wanted ? "set" : "restore",
                    error->message);
    else if (former != KHUGEPAGED_UNCHANGED && is_wanted)
        journal_log(journal, MESSAGE_HOST_TUNED, nullptr,
                    "Set khugepaged's max_ptes_none from %d to 0, so that huge pages do not refill "
                    "the memory that guests give up. tune_host = no turns this off.",
                    former);
    else if (former != KHUGEPAGED_UNCHANGED)
        journal_log(journal, MESSAGE_HOST_TUNED, nullptr,
                    "Set khugepaged's max_ptes_none back to %d.", former);
}

void host_tuning_follow(struct journal *journal, const struct config *config)
{
    tune(journal, config_daemon(config)->tunes_host);
}

void host_tuning_undo(struct journal *journal)
{
    tune(journal, false);
}
