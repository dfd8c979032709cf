#include "trace/known_names.h"

#include "control/units.h"
#include "trace/number.h"

#include <glib.h>
#include <string.h>

/* Keys are as key_of() writes them, with a space on each side. */
static const struct known_name known_names[] = {
    {ROLE_TIME, .keys = " time times timems timeutc timestamp timestamps timestampms timestamputc "
                        "datetime datetimeutc unixtime epoch ts "},
    {ROLE_TIME, .keys = " date "},

    {ROLE_VM, .keys = " vm vmname vmid domain domainname domainid guest guestname guestid "},
    {ROLE_VM, .keys = " instance instanceid host hostname "},
    {ROLE_VM, .keys = " name series "},

    {ROLE_AMOUNT, .keys = " used use usage need memused memusage aerostatvmneed "
                          "containerworkingset "},
    /* libvirt's "available" is the guest's total, so its other figures must come first. */
    {ROLE_AMOUNT, .keys = " balloonusable ", .is_available = true, .unit_bytes = KIB},
    {ROLE_AMOUNT, .keys = " usable libvirtdomainstatsusable ", .is_available = true},
    {ROLE_AMOUNT, .keys = " balloonunused ", .is_available = true, .use_includes_cache = true,
     .unit_bytes = KIB},
    {ROLE_AMOUNT, .keys = " unused libvirtdomainstatsunused ", .is_available = true,
     .use_includes_cache = true},
    {ROLE_AMOUNT, .keys = " available avail memavailable nodememavailable windowsavailable ",
     .is_available = true},
    {ROLE_AMOUNT, .keys = " pveusage containerusage ", .use_includes_cache = true},
    {ROLE_AMOUNT, .keys = " used% usage% memused% libvirtdomainstatsused% "},
    {ROLE_AMOUNT, .keys = " available% ", .is_available = true},

    {ROLE_CURRENT, .keys = " ballooncurrent ", .unit_bytes = KIB},
    {ROLE_CURRENT, .keys = " actual "},

    {ROLE_MAXIMUM, .keys = " balloonmaximum ", .unit_bytes = KIB},
    {ROLE_MAXIMUM, .keys = " max maximum total limit capacity size maxmem memtotal nodememtotal "
                           "capacityprovisioned windowsphysicaltotal "},
};

/* Without the \\HOST of a Windows counter or the {labels} that end a Prometheus series. */
static char *without_origin(const char *name)
{
    if (g_str_has_prefix(name, "\\\\"))
        name += 2 + strcspn(name + 2, "\\");
    const char *closing = strchr(name, '}');
    return g_ascii_strdown(name, closing && !closing[1] ? (gssize)strcspn(name, "{") : -1);
}

/* The name's words run together in lower case, less a unit of size and the word for memory.
 * So "Memory used (MB)" gives " used ", and "mem_used_percent" gives " used% ". */
static char *key_of(const char *name)
{
    static const char *const memory_words[] = {"mem", "memory", "ram", nullptr};
    g_autofree char *bare = without_origin(name);
    g_auto(GStrv) words = g_strsplit_set(bare, " _-.,:/()[]%\\", -1);
    GString *key = g_string_new(" ");
    for (char **word = words; *word; word++)
        if (strlen(*word) < 2 ||
            (unit_bytes(*word, false) == 0 && !g_strv_contains(memory_words, *word)))
            g_string_append(key, *word);
    g_string_append(key, unit_bytes_in_name(bare, false) == UNIT_PERCENT ? "% " : " ");
    return g_string_free(key, FALSE);
}

const struct known_name *known_name_find(const char *name)
{
    g_autofree char *key = key_of(name);
    for (size_t i = 0; i < G_N_ELEMENTS(known_names); i++)
        if (strstr(known_names[i].keys, key))
            return &known_names[i];
    return nullptr;
}
