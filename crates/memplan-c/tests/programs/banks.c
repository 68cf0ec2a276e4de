// Usage: banks FILE. Records a map for each of two banks, to standard output and to FILE.

#include "support.h"

static memplan_map *new_bank(const char *name, size_t origin, const memplan_spec *spec) {
    memplan_plan plan = {
        .name = name, .total = 64 * KIB, .origin = origin, .regions = spec, .count = 1};
    size_t size = memplan_bytes_needed(&plan);
    static char buffer[32 * 1024 * KIB];
    static size_t used;
    CHECK((used += size) <= sizeof buffer);
    return memplan_create(&plan, buffer + used - size, size);
}

int main(int count, char **arguments) {
    static const memplan_spec frame = {.name = "frame", .kind = MEMPLAN_ARENA, .budget = KIB};
    static const memplan_spec heap = {.name = "heap", .kind = MEMPLAN_HEAP, .budget = 32 * KIB};
    memplan_map *fast = new_bank("dtcm", 0x20000000, &frame);
    memplan_map *slow = new_bank("sram", 0x24000000, &heap);
    memplan_map *both[] = {fast, slow}, *twice[] = {slow, slow}, *missing[] = {fast, NULL};
    CHECK(count == 2 && fast && slow);

    FAILS(memplan_capture_start_maps(NULL, 2, "fw", NULL, NULL, 0), MEMPLAN_BAD_ARGUMENT, "null");
    FAILS(memplan_capture_start_maps(both, 0, "fw", NULL, NULL, 0), MEMPLAN_BAD_ARGUMENT, "empty");
    FAILS(memplan_capture_start_maps(both, 9, "fw", NULL, NULL, 0), MEMPLAN_BAD_ARGUMENT, "most 8");
    FAILS(memplan_capture_start_maps(missing, 2, "fw", NULL, NULL, 0), MEMPLAN_BAD_ARGUMENT, "map");
    FAILS(memplan_capture_start_maps(twice, 2, "fw", NULL, NULL, 0), MEMPLAN_BAD_ARGUMENT, "`heap`");

    OK(memplan_capture_start_maps(both, 2, "fw", arguments[1], NULL, 0));
    FAILS(memplan_capture_start(slow, "fw", NULL, NULL, 0), MEMPLAN_IN_USE, "already");
    for (size_t number = 0; number < 2; number++) {
        CHECK(memplan_alloc(memplan_find(fast, "frame"), 100, 1));
        CHECK(memplan_alloc(memplan_find(slow, "heap"), 1024, 1));
        memplan_end_frame(both[number]);
    }
    OK(memplan_capture_write(slow, memplan_write_stream, stdout));

    // That ends the capture, and leaves the other map on its own.
    OK(memplan_destroy(slow));
    FAILS(memplan_capture_finish(fast), MEMPLAN_BAD_ARGUMENT, "no capture");
    memplan_end_frame(fast);
    OK(memplan_capture_start(fast, "fw", NULL, NULL, 0));
    FAILS(memplan_capture_finish_to(fast, NULL, NULL), MEMPLAN_BAD_ARGUMENT, "`write`");
    OK(memplan_capture_finish_to(fast, memplan_write_stream, stderr));
    FAILS(memplan_capture_finish_to(fast, memplan_write_stream, stderr), MEMPLAN_BAD_ARGUMENT, "no capture");
    OK(memplan_destroy(fast));
    return 0;
}
