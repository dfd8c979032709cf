/* Times as exports print them. One without an offset is taken as UTC. */
#pragma once

enum date_order {
    DATE_ORDER_UNKNOWN,
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
};

enum time_unit {
    TIME_UNIT_BY_SIZE, /* seconds, or milli-, micro- or nanoseconds since 1970 */
    TIME_UNIT_SECONDS,
    TIME_UNIT_MILLISECONDS,
    TIME_UNIT_DAYS, /* since 1899-12-30, as spreadsheets count */
};

enum timestamp_kind {
    TIMESTAMP_INVALID,
    TIMESTAMP_AMBIGUOUS, /* such as 01/02/2027, while the order is unknown */
    TIMESTAMP_TIME_OF_DAY,
    TIMESTAMP_DATE,
};

/* A date, a time of day, or both. Sets an unknown `*order` when the text proves it. */
enum timestamp_kind timestamp_parse(const char *text, enum date_order *order, double *ret_time_s);

/* In seconds. */
double timestamp_from_count(double count, enum time_unit unit);

/* Whether a spreadsheet would show this count as a date from 2000 to 2099. */
bool timestamp_is_spreadsheet_day(double count);

/* False for a time that more likely counts from the start of a trace than from 1970. */
bool timestamp_is_date(double time_s);

/* "2027-01-02 09:58:49 UTC", or "time 120" if it is no date. The caller frees it. */
char *timestamp_text(double time_s);

/* In either order of day and month. */
bool timestamp_is_valid(const char *text);
