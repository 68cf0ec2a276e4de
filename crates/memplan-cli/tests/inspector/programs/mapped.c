/* A game on the C API, whose heap leaks. */
#include <memplan.h>
#include <stdlib.h>

static const memplan_spec regions[] = {
    {.name = "frame", .kind = MEMPLAN_ARENA, .budget = 3000},
    {.name = "scripts", .kind = MEMPLAN_HEAP, .budget = 65536},
};
static const memplan_plan plan = {.name = "game", .total = 131072, .regions = regions, .count = 2};

int main(void) {
    size_t size = memplan_bytes_needed(&plan);
    memplan_map *map = memplan_create(&plan, malloc(size), size);
    if (!map || memplan_capture_start(map, "game", NULL, NULL, 0) != MEMPLAN_OK) return 1;
    for (int frame = 0; frame < 100; frame++) {
        memplan_alloc(memplan_find(map, "frame"), 1000, 0);
        memplan_alloc(memplan_find(map, "scripts"), 100, 0);
        memplan_reset(memplan_find(map, "frame"));
        memplan_end_frame(map);
    }
    return memplan_capture_finish(map) != MEMPLAN_OK;
}
