// Usage: stand_in CASE [malloc-only]. Runs a case of `stand_in.h` with malloc bound to a heap.

#define _GNU_SOURCE

#include <memplan_malloc.h>

#include "stand_in.h"
#include "support.h"

int main(int count, char **arguments) {
    memplan_spec heap = {.name = "libraries", .kind = MEMPLAN_SHARED_HEAP, .budget = BUDGET};
    memplan_plan plan = {.name = "game", .total = BUDGET, .regions = &heap, .count = 1};
    heap.flags = count > 2 ? MEMPLAN_MALLOC_ONLY : 0;
    size_t size = memplan_bytes_needed(&plan);
    memplan_map *map = memplan_create(&plan, malloc(size), size);
    OK(memplan_bind_malloc(memplan_find(map, "libraries")));
    CHECK(count > 1 && run_case(arguments[1]) == 0);
    OK(memplan_verify_map(map));
    return 0;
}
