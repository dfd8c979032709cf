#include "cli/operator/fields.h"
#include "cli/plot/plot.h"
#include "cli/report/chart.h"
#include "cli/report/formats.h"
#include "cli/report/highlights.h"
#include "cli/report/table.h"
#include "cli/report/words.h"

static const char style[] =
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#f5f6f8;margin:0 auto;"
    "max-width:1120px;padding:24px;overflow-wrap:anywhere}\n"
    "h1{font-size:26px;margin:0}h2{font-size:19px;margin:28px 0 10px}"
    "h3{font-size:15px;margin:0 0 4px}p{margin:4px 0}a{color:" PLOT_BLUE ";text-decoration:none}\n"
    ".quiet,.legend,th{color:#566070}.legend{font-size:13px}\n"
    ".cards{display:grid;gap:12px;margin-top:12px;"
    "grid-template-columns:repeat(auto-fit,minmax(min(var(--least,440px),100%),1fr))}\n"
    ".vms{grid-template-columns:repeat(auto-fill,minmax(min(440px,100%),1fr))}\n"
    ".cards>*,.table{background:#fff;border:1px solid #dde1e7;border-radius:6px;padding:12px "
    "14px}\n"
    ".cards>*{break-inside:avoid}.headlines{--least:200px}.headlines b{font-size:26px}\n"
    ".cards>.imagined{border:1px dashed #a06a00;background:#fffaf0}\n"
    ".cards>:target{outline:2px solid " PLOT_BLUE "}ul{margin:0;padding-left:18px}\n"
    ".table{overflow-x:auto}table{border-collapse:collapse;width:100%}\n"
    "td,th{padding:4px 10px;text-align:right;white-space:nowrap;vertical-align:top;"
    "font-variant-numeric:tabular-nums}td{border-top:1px solid #eceef2}\n"
    "tr>:first-child,tr>:last-child{text-align:left;white-space:normal;min-width:9em}\n"
    "svg{display:block;width:100%}path{fill:none;stroke:currentColor;stroke-width:1.5}\n"
    "text{font-size:11px;fill:#566070}.x{text-anchor:middle}.y{text-anchor:end}\n"
    ".grid{color:#e4e7ec;stroke-width:1}.legend span{margin-right:8px;white-space:nowrap}\n"
    "i{display:inline-block;width:14px;margin:0 4px 3px 0;border-top:2px solid}\n"
    ".saved_mib,.recommended{color:" PLOT_GREEN "}.working_set_mib{color:" PLOT_BLUE "}\n"
    ".resident_mib,.imagined_high_mib{color:" PLOT_ORANGE "}\n"
    ".peak_size_mib{color:" PLOT_GREY "}.least_size_mib{color:#c3c8d0}\n"
    ".imagined_low_mib{color:" PLOT_RED "}\n"
    ".recommended,.imagined_low_mib,.imagined_high_mib{stroke-dasharray:5 "
    "3;border-top-style:dashed}";

static const struct chart_line saving_lines[] = {
    {"imagined_high_mib", "imagined, high end"},
    {"imagined_low_mib", "imagined, low end"},
    {"saved_mib", "saved"},
};

static const struct chart_line memory_lines[] = {
    {"least_size_mib", "least size"},
    {"peak_size_mib", "size"},
    {"resident_mib", "resident"},
    {"working_set_mib", "working set"},
};

/* All text reaches the page through this, which escapes each argument. */
static G_GNUC_PRINTF(2, 3) void put(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(markup, out);
}

static void put_link(FILE *out, const json_t *vms, size_t index)
{
    g_autofree char *name = name_words(vms, index);
    put(out, "<a href=\"#vm%zu\"><bdi>%s</bdi></a>", index, name);
}

static void write_headlines(const json_t *report, FILE *out)
{
    g_autoptr(GArray) headlines = find_headlines(report);
    fputs("<div class=\"cards headlines\">\n", out);
    for (guint i = 0; i < headlines->len; i++) {
        const struct headline *headline = &g_array_index(headlines, struct headline, i);
        put(out, "<div class=\"%s\"><h3>%s</h3><b>%s</b><p class=quiet>%s</p></div>\n",
            headline->is_imagined ? "imagined" : "", headline->title, headline->figure,
            headline->detail);
    }
    fputs("</div>\n", out);
    if (table_heading(report, TABLE_IMAGINED))
        put(out, "<p class=quiet>%s</p>\n", IMAGINED_NOTE);
}

static void write_host_charts(const json_t *report, FILE *out)
{
    static const struct chart charts[] = {
        {"Host memory saved", saving_lines, G_N_ELEMENTS(saving_lines), 0},
        {"All VMs together", memory_lines, G_N_ELEMENTS(memory_lines), 0},
    };
    const json_t *host = json_object_get(report, "host");
    fputs("<div class=cards>\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(charts); i++) {
        put(out, "<section><h3>%s</h3>\n", charts[i].title);
        write_chart(&charts[i], report, host, out);
        write_legend(&charts[i], host, out);
        fputs("</section>\n", out);
    }
    fputs("</div>\n", out);
}

static void write_highlights(const json_t *vms, enum topic topic, FILE *out)
{
    g_autoptr(GArray) highlights = find_highlights(vms, topic);
    if (highlights->len == 0)
        return;
    put(out, "<section><h3>%s</h3><ul>\n", topic_heading(topic));
    for (guint i = 0; i < highlights->len; i++) {
        const struct highlight *highlight = &g_array_index(highlights, struct highlight, i);
        if (i == MOST_HIGHLIGHTS)
            put(out, "</ul><details><summary>%u more</summary><ul>\n", highlights->len - i);
        fputs("<li>", out);
        put_link(out, vms, highlight->vm);
        put(out, ": %s</li>\n", highlight->words);
    }
    fprintf(out, "</ul>%s</section>\n", highlights->len > MOST_HIGHLIGHTS ? "</details>" : "");
}

static void write_table(const json_t *report, const json_t *vms, FILE *out)
{
    fputs("<div class=table><table><thead><tr><th>VM</th>", out);
    for (enum table_column column = 0; column < TABLE_COLUMN_COUNT; column++)
        if (table_heading(report, column))
            put(out, "<th>%s</th>", table_heading(report, column));
    fputs("</tr></thead><tbody>\n", out);
    for (size_t i = 0; i < json_array_size(vms); i++) {
        fputs("<tr><td>", out);
        put_link(out, vms, i);
        fputs("</td>", out);
        for (enum table_column column = 0; column < TABLE_COLUMN_COUNT; column++) {
            g_autofree char *cell = table_cell(json_array_get(vms, i), column);
            if (table_heading(report, column))
                put(out, "<td>%s</td>", cell);
        }
        fputs("</tr>\n", out);
    }
    fputs("</tbody></table></div>\n", out);
}

static void write_vm(const json_t *report, const json_t *vms, size_t index, FILE *out)
{
    const json_t *vm = json_array_get(vms, index);
    g_autofree char *name = name_words(vms, index);
    g_autofree char *recommended = recommendation_words(vm);
    g_autofree char *notes = table_cell(vm, TABLE_NOTES);
    put(out,
        "<section id=vm%zu><h3><bdi>%s</bdi></h3>\n"
        "<p class=quiet>%s configured, peak working set %s, recommended <b>%s</b></p>\n",
        index, name, size_of(vm, "configured_bytes").text,
        size_of(vm, "peak_working_set_bytes").text, recommended);
    const struct chart chart = {"Memory over time", memory_lines, G_N_ELEMENTS(memory_lines),
                                number_of(json_object_get(vm, "forecast"), "recommended_bytes") /
                                    MIB};
    write_chart(&chart, report, vm, out);
    write_legend(&chart, vm, out);
    put(out, "<p>%s</p></section>\n", notes);
}

static void write_body(const json_t *report, const json_t *vms, FILE *out)
{
    write_headlines(report, out);
    write_host_charts(report, out);
    fputs("<div class=cards>\n", out);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        write_highlights(vms, topic, out);
    put(out, "</div>\n<h2>Sizes</h2>\n<p class=quiet>%s %s</p>\n", RECOMMENDATION_NOTE,
        flag_of(report, "has_more_vms") ? MORE_VMS_NOTE : "");
    write_table(report, vms, out);
    fputs("<h2>Each VM</h2>\n<p class=quiet>Lines show the peak of each step, but for the least "
          "size.</p>\n<div class=\"cards vms\">\n",
          out);
    for (size_t i = 0; i < json_array_size(vms); i++)
        write_vm(report, vms, i, out);
    fputs("</div>\n", out);
}

void write_page(const json_t *report, const char *host_name, FILE *out)
{
    g_autofree char *name = printable_text(host_name);
    g_autofree char *period = period_words(report);
    put(out,
        "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
        "<meta http-equiv=Content-Security-Policy"
        " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
        "<title>VM memory: %s</title>\n",
        name);
    fprintf(out, "<style>\n%s\n</style></head><body>\n", style);
    put(out, "<h1>VM memory: <bdi>%s</bdi></h1>\n<p class=quiet>%s. Made by aerostat %s.</p>\n",
        name, period, AEROSTAT_VERSION);
    const json_t *vms = json_object_get(report, "vms");
    if (json_array_size(vms) > 0)
        write_body(report, vms, out);
    else
        put(out, "<p>%s</p>\n", NOTHING_RECORDED);
    fputs("</body></html>\n", out);
}
