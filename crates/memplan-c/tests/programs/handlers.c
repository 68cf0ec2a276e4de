// Usage: handlers CASE. What a fault handler may do, whichever call or thread it interrupts.

#include <pthread.h>

#include "support.h"

static memplan_map *map;

static void read_the_stack(void *stack, const memplan_fault *fault) {
    memplan_usage usage = usage_of(stack);
    CHECK(fault->problem == MEMPLAN_PROBLEM_CORRUPTION && usage.budget == 16 * KIB);
    FAILS(memplan_verify(stack), MEMPLAN_CORRUPT, "region `menus`");
    FAILS(memplan_verify_map(map), MEMPLAN_CORRUPT, "region `menus`");
    exit(0);
}

static bool discard(void *user, const char *text, size_t size) {
    (void)user, (void)text, (void)size;
    return true;
}

static void *write_often(void *unused) {
    for (int round = 0; round < 200; round++) {
        memplan_status status = memplan_capture_write(map, discard, NULL);
        CHECK(status == MEMPLAN_OK || status == MEMPLAN_IN_USE);
    }
    return unused;
}

// Has another thread try to write while this one is.
static bool interrupt(void *is_done, const char *text, size_t size) {
    pthread_t other;
    if (!*(bool *)is_done) {
        CHECK(pthread_create(&other, NULL, write_often, NULL) == 0);
        CHECK(pthread_join(other, NULL) == 0);
    }
    *(bool *)is_done = true;
    return discard(NULL, text, size);
}

static int threads_share_a_capture(void) {
    static char buffer[128 * KIB];
    const memplan_spec heap = {.name = "heap", .kind = MEMPLAN_SHARED_HEAP, .budget = KIB};
    const memplan_plan plan = {.name = "game", .total = KIB, .regions = &heap, .count = 1};
    pthread_t other;
    bool is_done = false;
    CHECK((map = memplan_create(&plan, buffer, sizeof buffer)));
    OK(memplan_capture_start(map, "game", NULL, NULL, 0));
    OK(memplan_capture_write(map, interrupt, &is_done));
    CHECK(pthread_create(&other, NULL, write_often, NULL) == 0);
    write_often(NULL);
    CHECK(pthread_join(other, NULL) == 0);
    OK(memplan_capture_finish(map));
    return 0;
}

int main(int count, char **arguments) {
    memplan_region *menus;
    memplan_bookmark bookmark;
    CHECK(count == 2);
    if (strcmp(arguments[1], "threads") == 0) return threads_share_a_capture();

    menus = memplan_find(map = new_map(), "menus");
    memplan_set_fault_handler(read_the_stack, menus);
    OK(memplan_mark(menus, &bookmark));
    memset(memplan_alloc(menus, 10, 1), 0, 11);
    if (strcmp(arguments[1], "rewind") == 0) memplan_rewind(menus, bookmark);
    if (strcmp(arguments[1], "reset") == 0) memplan_reset(menus);
    return 1;
}
