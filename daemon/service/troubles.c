#include "service/troubles.h"

#include "text/text.h"

struct troubles *troubles_new(struct journal *journal)
{
    struct troubles *troubles = g_new(struct troubles, 1);
    troubles->journal = journal;
    troubles->problems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return troubles;
}

void troubles_free(struct troubles *troubles)
{
    g_hash_table_unref(troubles->problems);
    g_free(troubles);
}

void troubles_set(struct troubles *troubles, const char *subject, const char *problem)
{
    if (!problem && g_hash_table_size(troubles->problems) == 0)
        return;
    g_autofree char *shown_subject = printable_text(subject);
    g_autofree char *shown_problem = problem ? printable_text(problem) : nullptr;
    if (g_strcmp0(g_hash_table_lookup(troubles->problems, shown_subject), shown_problem) == 0)
        return;

    if (problem) {
        journal_log(troubles->journal, MESSAGE_TROUBLE, nullptr, "%s: %s", shown_subject,
                    shown_problem);
        g_hash_table_replace(troubles->problems, g_steal_pointer(&shown_subject),
                             g_steal_pointer(&shown_problem));
    } else {
        journal_log(troubles->journal, MESSAGE_TROUBLE_OVER, nullptr, "%s: the problem is over",
                    shown_subject);
        g_hash_table_remove(troubles->problems, shown_subject);
    }
}

void troubles_forget(struct troubles *troubles)
{
    g_hash_table_remove_all(troubles->problems);
}
