/* aerostat top */
#include "cli/commands.h"
#include "cli/operator/client.h"
#include "cli/operator/fields.h"
#include "cli/operator/top_screen.h"
#include "host/clock.h"

#include <curses.h>
#include <unistd.h>

#define FRAME_PATIENCE_S 2 /* Keys wait while the daemon is asked. */
#define SHORTEST_INTERVAL_S 0.1
#define LONGEST_INTERVAL_S 3600.0

static const struct order_of_rows {
    const char *name;
    const char *key; /* the largest first; null keeps the daemon's order */
} orders[] = {
    {"name", nullptr}, {"size", "size_bytes"}, {"need", "need_bytes"}, {"saved", "saved_bytes"}};

struct top {
    const char *socket_path;
    double interval_s;
    size_t order;
    struct top_view view;
};

static int by_size(gconstpointer a, gconstpointer b, gpointer key)
{
    int64_t left_bytes = bytes_of(*(json_t *const *)a, key);
    int64_t right_bytes = bytes_of(*(json_t *const *)b, key);
    return (left_bytes < right_bytes) - (left_bytes > right_bytes);
}

static void select_row(struct top_view *view, int row)
{
    row = MIN(row, (int)view->rows->len - 1);
    view->selected = MAX(row, 0);
}

static void list_rows(struct top *top)
{
    struct top_view *view = &top->view;
    const json_t *vms = json_object_get(view->status, "vms");
    g_ptr_array_set_size(view->rows, 0);
    for (size_t i = 0; i < json_array_size(vms); i++)
        g_ptr_array_add(view->rows, json_array_get(vms, i));
    if (orders[top->order].key)
        g_ptr_array_sort_with_data(view->rows, by_size, (gpointer)orders[top->order].key);
    view->order = orders[top->order].name;
    select_row(view, view->selected);
}

static void fetch(struct top *top, int patience_s)
{
    g_clear_error(&top->view.outage);
    json_t *status = ask_daemon(top->socket_path, "trend", nullptr, patience_s, &top->view.outage);
    if (!status)
        return;
    json_decref(top->view.status);
    top->view.status = status;
    list_rows(top);
}

/* Returns false to quit. */
static bool obey(struct top *top, int key)
{
    struct top_view *view = &top->view;
    if (key == KEY_DOWN || key == 'j')
        select_row(view, view->selected + 1);
    else if (key == KEY_UP || key == 'k')
        select_row(view, view->selected - 1);
    else if (key == KEY_NPAGE || key == ' ')
        select_row(view, view->selected + view->page_rows);
    else if (key == KEY_PPAGE)
        select_row(view, view->selected - view->page_rows);
    else if (key == KEY_HOME || key == 'g')
        select_row(view, 0);
    else if (key == KEY_END || key == 'G')
        select_row(view, INT_MAX);
    else if (key == 's') {
        top->order = (top->order + 1) % G_N_ELEMENTS(orders);
        list_rows(top);
    }
    bool terminal_gone = key == ERR && !isatty(STDIN_FILENO);
    return key != 'q' && key != 'Q' && !terminal_gone;
}

static void follow(struct top *top)
{
    double next_fetch_s = clock_now_s() + top->interval_s;
    do {
        if (clock_now_s() >= next_fetch_s) {
            fetch(top, FRAME_PATIENCE_S);
            next_fetch_s = clock_now_s() + top->interval_s;
        }
        screen_draw(&top->view);
        double wait_s = next_fetch_s - clock_now_s();
        timeout(1 + (int)(MAX(wait_s, 0) * 1000));
    } while (obey(top, getch()));
}

static int run_on_screen(const char *socket_path, double interval_s)
{
    struct top top = {socket_path, interval_s, .view.rows = g_ptr_array_new()};
    int code = EXIT_OK;
    fetch(&top, PATIENCE_S);
    if (top.view.outage) {
        code = report_error(top.view.outage);
    } else if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && screen_open()) {
        follow(&top);
        screen_close();
    } else {
        fputs("aerostat top: this needs a terminal of a known TERM; try `aerostat status`, or "
              "--json\n",
              stderr);
        code = EXIT_USAGE;
    }
    g_clear_error(&top.view.outage);
    g_ptr_array_unref(top.view.rows);
    json_decref(top.view.status);
    return code;
}

/* Ends when its reader does. Like the screen, it needs a daemon at first and then waits for one. */
static int run_as_stream(struct options *options, double interval_s)
{
    int code = ask_and_print(options, "status", nullptr);
    while (code == EXIT_OK && fflush(stdout) == 0) {
        g_usleep((gulong)(interval_s * G_USEC_PER_SEC));
        ask_and_print(options, "status", nullptr);
    }
    return code;
}

int command_top(int argc, char **argv)
{
    double interval_s = 1;
    const GOptionEntry own[] = {
        {"interval", 0, 0, G_OPTION_ARG_DOUBLE, &interval_s, "Time between updates (default: 1)",
         "SECONDS"},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        "Show the status, live. TREND is each VM's need over its window, from nothing\n"
        "to its maximum. Keys: q quits, s changes the order, arrows and pages move.\n"
        "With --json it prints the status, one line an update.",
        TAKES_NO_VM, own};
    g_auto(command_options) options = {};
    if (!options_parse(&options, &usage, argc, argv))
        return EXIT_USAGE;
    if (!(interval_s >= SHORTEST_INTERVAL_S && interval_s <= LONGEST_INTERVAL_S)) {
        fprintf(stderr, "aerostat top: --interval must be from %g to %g seconds\n",
                SHORTEST_INTERVAL_S, LONGEST_INTERVAL_S);
        return EXIT_USAGE;
    }
    g_autoptr(GError) error = nullptr;
    if (!find_socket(&options, &error))
        return report_error(error);
    return options.json ? run_as_stream(&options, interval_s)
                        : run_on_screen(options.socket_path, interval_s);
}
