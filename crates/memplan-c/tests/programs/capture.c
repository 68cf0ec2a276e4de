// Usage: capture FILE. Writes one capture to standard output, and a later one to FILE.

#include "support.h"

int main(int count, char **arguments) {
    static char buffer[256 * KIB];
    memplan_map *map = new_map();
    memplan_region *frame = memplan_find(map, "frame");
    CHECK(count == 2);
    memplan_set_fault_handler(ignore_fault, NULL);

    FAILS(memplan_capture_finish(map), MEMPLAN_BAD_ARGUMENT, "no capture");
    FAILS(memplan_capture_start(map, "game", NULL, buffer, 9), MEMPLAN_BAD_ARGUMENT, "at least");
    OK(memplan_capture_start(map, "game", "no/such/folder", NULL, 0));
    FAILS(memplan_capture_start(map, "game", NULL, NULL, 0), MEMPLAN_IN_USE, "already");
    FAILS(memplan_capture_finish(map), MEMPLAN_WRITE_FAILED, "no/such/folder");

    OK(memplan_capture_start(map, "game", arguments[1], buffer, sizeof buffer));
    OK(memplan_moment("entered crypt"));
    for (size_t number = 1; number <= 10; number++) {
        CHECK(memplan_alloc(frame, 100 * number, 1));
        CHECK(memplan_malloc(memplan_find(map, "scripts"), 16));  // the script
        OK(memplan_reset(frame));
        memplan_end_frame(map);
    }
    FAILS(memplan_capture_start(map, "game", NULL, buffer, sizeof buffer), MEMPLAN_IN_USE, "already");
    CHECK(!memplan_alloc(frame, 5000, 1) && memplan_alloc(memplan_find(map, "nodes"), 32, 0));
    OK(memplan_capture_write(map, memplan_write_stream, stdout));
    OK(memplan_destroy(map));
    return 0;
}
