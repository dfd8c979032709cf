#include "cli/table_command.h"

#include "text/text.h"

#include <string.h>

static gboolean set_decimal_mark(const char *option, const char *value, void *style, GError **error)
{
    if (strcmp(value, "point") != 0 && strcmp(value, "comma") != 0)
        return input_fail(error, "%s takes point or comma", option);
    ((struct table_style *)style)->decimal_mark = *value == 'p' ? '.' : ',';
    return TRUE;
}

static gboolean set_date_order(const char *option, const char *value, void *style, GError **error)
{
    if (strcmp(value, "dmy") != 0 && strcmp(value, "mdy") != 0)
        return input_fail(error, "%s takes dmy or mdy", option);
    ((struct table_style *)style)->date_order = *value == 'd' ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return TRUE;
}

bool table_parse_command(const struct table_command *command, char **argv,
                         struct table_style *style, GError **error)
{
    const GOptionEntry entries[] = {
        {"decimal", 0, 0, G_OPTION_ARG_CALLBACK, set_decimal_mark,
         "The decimal mark, where the file leaves it open", "point|comma"},
        {"date-order", 0, 0, G_OPTION_ARG_CALLBACK, set_date_order,
         "How to read 01/02/2027, where the file leaves it open", "dmy|mdy"},
        G_OPTION_ENTRY_NULL,
    };
    GOptionGroup *group = g_option_group_new(nullptr, nullptr, nullptr, style, nullptr);
    g_option_group_add_entries(group, command->entries);
    g_option_group_add_entries(group, entries);

    g_set_prgname(command->name);
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    g_option_context_set_main_group(context, group);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->description);
    g_auto(GStrv) arguments = g_strdupv(argv);
    return g_option_context_parse_strv(context, &arguments, error);
}

void command_complain(const GError *error, bool point_to_help)
{
    g_autofree char *message = printable_text(error->message);
    fprintf(stderr, "%s: %s\n", g_get_prgname(), message);
    if (point_to_help)
        fprintf(stderr, "Try `%s --help`.\n", g_get_prgname());
}
