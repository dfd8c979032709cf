/* aerostat status */
#include "cli/commands.h"
#include "cli/operator/client.h"
#include "cli/operator/fields.h"
#include "cli/operator/overview.h"

#define NOTE_INDENT 4
#define WIDEST_NAME_COLUMNS 256 /* so that one absurd name does not pad every row */

static void print_summary_line(void *, enum tone tone, const char *title, const char *text)
{
    print_toned(tone, title);
    printf("%*s", TITLE_COLUMNS - text_columns(title), "");
    print_wrapped(TITLE_COLUMNS, text);
}

static void print_note(const char *text)
{
    printf("%*s", NOTE_INDENT, "");
    print_wrapped(NOTE_INDENT, text);
}

static void print_harm(const json_t *vm)
{
    if (number_of(vm, "squeezed_s") < 1 && bytes_of(vm, "reread_bytes") < MIB)
        return;
    g_autofree char *harm = harm_text(number_of(vm, "squeezed_s"), bytes_of(vm, "reread_bytes"));
    g_autofree char *note = g_strconcat("harm so far: ", harm, nullptr);
    print_note(note);
}

static void print_table(const json_t *vms)
{
    int room = terminal_columns() - FIGURE_COLUMNS - 2 - STATE_COLUMNS;
    int name_width = name_columns(vms, MIN(room, WIDEST_NAME_COLUMNS));
    g_autoptr(GString) row = g_string_new(nullptr);
    append_row(row, nullptr, name_width);
    print_toned(TONE_HEADING, g_string_append(row, "  STATE")->str);
    putchar('\n');

    for (size_t i = 0; i < json_array_size(vms); i++) {
        const json_t *vm = json_array_get(vms, i);
        append_row(g_string_truncate(row, 0), vm, name_width);
        printf("%s  ", row->str);
        print_toned(state_tone(vm), state_word(vm));
        putchar('\n');
        if (text_columns(text_of(vm, "label")) > name_width)
            print_note(text_of(vm, "label"));
        if (has_namesake(vms, i))
            print_note(text_of(vm, "key"));
        if (!state_is(vm, STATE_MANAGED) || !text_is(vm, "reclaim", "always") ||
            flag_of(vm, "squeezed"))
            print_note(text_of(vm, "detail"));
        print_harm(vm);
    }
}

static void print_status(const json_t *status)
{
    each_summary_line(status, print_summary_line, nullptr);
    putchar('\n');
    const json_t *vms = json_object_get(status, "vms");
    if (json_array_size(vms) > 0)
        print_table(vms);
    else
        puts("No VMs found. `aerostat doctor` says where the daemon looks.");
}

static void print_names(const json_t *status)
{
    const json_t *vms = json_object_get(status, "vms");
    for (size_t i = 0; i < json_array_size(vms); i++)
        puts(vm_handle(vms, i));
}

int command_status(int argc, char **argv)
{
    gboolean names_only = FALSE;
    const GOptionEntry own[] = {
        {"names", 0, 0, G_OPTION_ARG_NONE, &names_only, "Print only the VMs' names, one a line",
         nullptr},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        "Show the host's budget and savings, and each VM's size and state.\n"
        "NEED is what a guest cannot give up. SAVED is what the host really got back.",
        TAKES_NO_VM, own};
    g_auto(command_options) options = {};
    if (!options_parse(&options, &usage, argc, argv))
        return EXIT_USAGE;
    if (names_only)
        return ask_and_print(&options, "names", print_names);
    return ask_and_print(&options, options.json ? "status" : "table", print_status);
}
