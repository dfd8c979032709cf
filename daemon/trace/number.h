/* Numbers and units as spreadsheets and dashboards print them. */
#pragma once

struct number {
    double value;
    const char *unit; /* what follows it in the text, such as "GiB" or "%"; may be empty */
};

/* Reads "1234.5", "1.2e3", "1,234.5 MiB" or "1 234,5", where `decimal_mark` is '.' or ','. */
bool number_parse(const char *text, char decimal_mark, struct number *ret_number);

/* With either decimal mark. */
bool number_is_valid(const char *text);

/* Whether a cell says that it has no value: empty, "NaN", "null" and the like. */
bool number_is_missing(const char *text);

/* A negative unit is a share of the VM's maximum. */
#define UNIT_PERCENT (-0.01)
#define UNIT_FRACTION (-1.0)

/* The bytes in one `unit`, for a VM of `whole_bytes`. */
static inline double unit_size_bytes(double unit, double whole_bytes)
{
    return unit < 0 ? -unit * whole_bytes : unit;
}

/* The bytes in "MiB", "gb", "bytes" and so on, or UNIT_PERCENT; 0 if `word` is no unit. With `si`,
 * kB, MB, GB and TB are powers of 1,000. */
double unit_bytes(const char *word, bool si);

/* The same for the unit in a name such as "used_mib" or "Memory (GB)". */
double unit_bytes_in_name(const char *name, bool si);
