// Usage: sanitized REGION BUG. Reads a byte that it should not, for a sanitizer to catch.

#include "support.h"

int main(int count, char **arguments) {
    memplan_map *map = new_map();
    CHECK(count == 3);
    memplan_region *region = memplan_find(map, arguments[1]);
    bool has_malloc = strstr(arguments[2], "malloc");
    char *block = has_malloc ? memplan_malloc(region, 8) : memplan_alloc(region, 8, 4);
    volatile char *bytes = memset(block, 1, 8);
    volatile char seen = bytes[strstr(arguments[2], "overrun") ? 8 : 7];
    OK(has_malloc ? memplan_free(region, block) : memplan_dealloc(region, block, 8));
    if (strstr(arguments[2], "freed")) seen = bytes[0];
    (void)seen;
    OK(memplan_destroy(map));
    return 0;
}
