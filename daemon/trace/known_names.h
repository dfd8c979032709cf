/* The names of columns and metrics whose meaning is certain. A name counts only as a whole. */
#pragma once

enum name_role {
    ROLE_TIME,
    ROLE_VM,
    ROLE_AMOUNT,  /* of memory, in use or available */
    ROLE_CURRENT, /* the size that a balloon leaves, of which the available memory is a part */
    ROLE_MAXIMUM,
    ROLE_COUNT,
};

struct known_name {
    enum name_role role;
    bool is_available; /* rather than in use */
    bool use_includes_cache;
    const char *keys;
    double unit_bytes; /* where the tool fixes it and the name does not say; else 0 */
};

/* Null if unknown. Of two entries for one role, the one at the lower address is the better. */
const struct known_name *known_name_find(const char *name);
