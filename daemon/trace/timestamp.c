#include "trace/timestamp.h"

#include <glib.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* As seconds this is the year 5138; as milliseconds, 1973. */
#define LARGEST_COUNT_OF_SECONDS 1e11
#define SPREADSHEET_DAY_OF_1970 25569
#define SPREADSHEET_DAY_OF_2000 36526
#define SPREADSHEET_DAY_OF_2100 73051
#define EARLIEST_DATE_S 3e8 /* 1979 */

static const char *const plain_dates[] = {
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y",  "%d.%m.%y",     "%d %b %Y",
    "%d-%b-%Y", "%d-%b-%y", "%b %d %Y", "%b %d, %Y", "%a, %d %b %Y", nullptr,
};
static const char *const day_first_dates[] = {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", nullptr};
static const char *const month_first_dates[] = {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", nullptr};

/* Returns the text after the date, or null. */
static const char *read_date(const char *text, const char *const *formats, double *ret_midnight_s)
{
    for (; *formats; formats++) {
        struct tm date = {};
        const char *rest = strptime(text, *formats, &date);
        if (rest && date.tm_year >= 0 &&
            g_date_valid_dmy((GDateDay)date.tm_mday, (GDateMonth)(date.tm_mon + 1),
                             (GDateYear)(date.tm_year + 1900))) {
            *ret_midnight_s = (double)timegm(&date);
            return rest;
        }
    }
    return nullptr;
}

static bool read_time_of_day(const char *text, double *ret_seconds)
{
    struct tm clock = {};
    const char *rest = strptime(text, "%H:%M:%S", &clock);
    if (!rest)
        rest = strptime(text, "%H:%M", &clock);
    if (!rest)
        return false;

    double fraction_s = 0;
    if (*rest == '.' || *rest == ',')
        for (double place = 0.1; g_ascii_isdigit(*++rest); place /= 10)
            fraction_s += place * (*rest - '0');
    rest += strspn(rest, " ");
    bool afternoon = g_ascii_strncasecmp(rest, "pm", 2) == 0;
    if (afternoon || g_ascii_strncasecmp(rest, "am", 2) == 0)
        clock.tm_hour = clock.tm_hour % 12 + (afternoon ? 12 : 0);
    while (g_ascii_isalpha(*rest) || *rest == ' ') /* also "Z", or a zone's name */
        rest++;
    if (*rest)
        rest = strptime(rest, "%z", &clock);

    long whole_s = clock.tm_hour * 3600L + clock.tm_min * 60L + clock.tm_sec - clock.tm_gmtoff;
    *ret_seconds = (double)whole_s + fraction_s;
    return rest && !*rest;
}

static bool read_date_and_time(const char *text, const char *const *formats, double *ret_time_s)
{
    const char *rest = read_date(text, formats, ret_time_s);
    if (!rest)
        return false;
    rest += strspn(rest, "Tt, ");
    double seconds = 0;
    if (*rest && !read_time_of_day(rest, &seconds))
        return false;
    *ret_time_s += seconds;
    return true;
}

enum timestamp_kind timestamp_parse(const char *text, enum date_order *order, double *ret_time_s)
{
    if (read_date_and_time(text, plain_dates, ret_time_s))
        return TIMESTAMP_DATE;
    if (read_time_of_day(text, ret_time_s))
        return TIMESTAMP_TIME_OF_DAY;

    double day_first_s = 0;
    double month_first_s = 0;
    bool day_first =
        *order != DATE_MONTH_FIRST && read_date_and_time(text, day_first_dates, &day_first_s);
    bool month_first =
        *order != DATE_DAY_FIRST && read_date_and_time(text, month_first_dates, &month_first_s);
    if (!day_first && !month_first)
        return TIMESTAMP_INVALID;
    if (day_first != month_first)
        *order = day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    else if (day_first_s != month_first_s)
        return TIMESTAMP_AMBIGUOUS;
    *ret_time_s = day_first ? day_first_s : month_first_s;
    return TIMESTAMP_DATE;
}

double timestamp_from_count(double count, enum time_unit unit)
{
    if (unit == TIME_UNIT_MILLISECONDS)
        count /= 1000;
    else if (unit == TIME_UNIT_DAYS && fabs(count) < LARGEST_COUNT_OF_SECONDS)
        count = round((count - SPREADSHEET_DAY_OF_1970) * 86400);
    while (fabs(count) >= LARGEST_COUNT_OF_SECONDS)
        count /= 1000;
    return count;
}

bool timestamp_is_spreadsheet_day(double count)
{
    return count >= SPREADSHEET_DAY_OF_2000 && count < SPREADSHEET_DAY_OF_2100;
}

bool timestamp_is_date(double time_s)
{
    return time_s >= EARLIEST_DATE_S;
}

char *timestamp_text(double time_s)
{
    g_autoptr(GDateTime) date =
        timestamp_is_date(time_s) ? g_date_time_new_from_unix_utc((gint64)time_s) : nullptr;
    return date ? g_date_time_format(date, "%F %T UTC") : g_strdup_printf("time %.15g", time_s);
}

bool timestamp_is_valid(const char *text)
{
    enum date_order order = DATE_ORDER_UNKNOWN;
    double time_s;
    return strpbrk(text, "0123456789") &&
           timestamp_parse(text, &order, &time_s) != TIMESTAMP_INVALID;
}
