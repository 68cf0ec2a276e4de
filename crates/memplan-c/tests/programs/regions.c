// Each kind of region, used well. The figures are the same in checked and release builds.

#include "support.h"

static void arena_holds_its_budget_exactly(memplan_map *map) {
    memplan_region *frame = memplan_find(map, "frame");
    char *text = memplan_alloc(frame, 3, 1);
    CHECK(is_aligned(MEMPLAN_NEW(frame, actor), 4) && usage_of(frame).used == 16);
    memcpy(text, "hi", 3);
    text = memplan_resize(frame, text, 3, 16, 1);
    CHECK(strcmp(text, "hi") == 0 && usage_of(frame).used == 32);
    OK(memplan_dealloc(frame, text, 16));

    memset(memplan_alloc(frame, 4 * KIB - 16, 0), 1, 4 * KIB - 16);
    GIVES_NULL(memplan_alloc(frame, 1, 1), MEMPLAN_FULL, "0 of 4,096 B are free");
    CHECK(is_aligned(memplan_alloc(frame, 0, 64), 64));
    OK(memplan_reset(frame));
    memplan_usage usage = usage_of(frame);
    CHECK(usage.used == 0 && usage.peak == 4 * KIB && usage.failures == 1);
    CHECK(usage.kind == MEMPLAN_ARENA && strcmp(usage.name, "frame") == 0);
}

static void stack_rewinds_and_pops(memplan_map *map) {
    memplan_region *menus = memplan_find(map, "menus");
    memplan_bookmark marks[20];
    size_t used[COUNT(marks)];
    for (size_t level = 0; level < COUNT(marks); level++) {
        CHECK(memplan_alloc(menus, 100, 1));
        OK(memplan_mark(menus, &marks[level]));
        used[level] = usage_of(menus).used;
    }
    for (size_t level = COUNT(marks); level-- > 0;) {
        OK(memplan_rewind(menus, marks[level]));
        CHECK(usage_of(menus).used == used[level]);
    }

    void *lower = memplan_push(menus, 1, 1), *upper = memplan_push(menus, 8, 32);
    CHECK(is_aligned(upper, 32));
    FAILS(memplan_pop(menus, lower, 1), MEMPLAN_OUT_OF_ORDER, "pop out of order");
    OK(memplan_pop(menus, upper, 8));
    OK(memplan_pop(menus, lower, 1));
    CHECK(usage_of(menus).used == 100);
    OK(memplan_reset(menus));
    CHECK(usage_of(menus).used == 0);
}

static void pool_has_handles_and_can_be_walked(memplan_map *map) {
    memplan_region *actors = memplan_find(map, "actors");
    memplan_handle handles[200], handle = 1;
    for (int index = 0; index < 200; index++) {
        ((actor *)memplan_insert(actors, &handles[index]))->health = index;
    }
    GIVES_NULL(memplan_insert(actors, &handle), MEMPLAN_FULL, "region `actors` is full");
    CHECK(handle == 0 && usage_of(actors).used == 2400 && usage_of(actors).slot_size == 12);

    for (actor *each; (each = memplan_next(actors, &handle));) {
        CHECK(handle == handles[each->health] && memplan_get(actors, handle) == each);
        if (each->health % 199 != 0 && each->health != 63) OK(memplan_remove(actors, handle));
    }
    int sum = 0;
    for (actor *each; (each = memplan_next(actors, &handle));) sum += each->health;
    CHECK(sum == 63 + 199 && usage_of(actors).used == 36);

    OK(memplan_dealloc(actors, memplan_get(actors, handles[63]), sizeof(actor)));
    CHECK(!memplan_get(actors, handles[63]) && MEMPLAN_NEW(actors, actor));
    OK(memplan_reset(actors));
    CHECK(!memplan_get(actors, handles[0]) && !memplan_next(actors, &handle));
    CHECK(is_aligned(memplan_insert(memplan_find(map, "shots"), NULL), 64));
}

static void growing_pool_borrows_from_its_parent(memplan_map *map) {
    memplan_region *nodes = memplan_find(map, "nodes"), *frame = memplan_find(map, "frame");
    memplan_region *events = memplan_find(map, "events"), *scripts = memplan_find(map, "scripts");
    for (int round = 0; round < 2; round++) {
        void *last = NULL;
        for (int count = 0; count < 100; count++) last = memset(memplan_alloc(nodes, 32, 0), 7, 32);
        GIVES_NULL(memplan_alloc(nodes, 32, 0), MEMPLAN_FULL, "0 of 3,200 B are free");
        OK(memplan_dealloc(nodes, last, 32));
        CHECK(memplan_alloc(nodes, 32, 0) == last && usage_of(frame).used > 3200);
        OK(memplan_reset(frame));
        CHECK(usage_of(nodes).used == 0 && usage_of(nodes).peak == 3200);
    }
    CHECK(memplan_alloc(frame, 4 * KIB, 1));
    GIVES_NULL(memplan_alloc(nodes, 32, 0), MEMPLAN_FULL, "its parent has no room");

    CHECK(memplan_alloc(events, 8, 8) && usage_of(scripts).used > 0);
    OK(memplan_reset(events));
    CHECK(usage_of(scripts).used == 0 && memplan_alloc(events, 8, 8));
}

static void heap_frees_in_any_order(memplan_region *heap) {
    size_t before = usage_of(heap).used;
    char *first = memplan_alloc(heap, 100, 0), *second = memplan_alloc(heap, 64, 256);
    CHECK(is_aligned(second, 256) && usage_of(heap).used == before + 112 + 64);
    memset(first, 5, 100);
    GIVES_NULL(memplan_resize(heap, first, 100, 1024 * KIB, 0), MEMPLAN_FULL, "1,048,576 B");
    first = memplan_resize(heap, first, 100, 5000, 2048);
    CHECK(is_aligned(first, 2048) && is_all(first, 5, 100));
    OK(memplan_dealloc(heap, second, 64));
    OK(memplan_dealloc(heap, first, 5000));
    OK(memplan_dealloc(heap, memplan_resize(heap, NULL, 99, 10, 0), 10));
    CHECK(usage_of(heap).used == before);
}

static void reserved_bytes_are_handed_over(memplan_map *map) {
    size_t size;
    void *music = memplan_bytes(memplan_find(map, "music"), &size);
    CHECK(is_aligned(music, 256) && size == 8 * KIB);
    memset(music, 0, size);
}

// Its name is a local, and its buffer has no byte to spare and starts anywhere.
static void a_map_fits_the_bytes_it_asks_for(size_t skew) {
    char name[] = "screen";
    memplan_spec specs[] = {
        {.name = name, .kind = MEMPLAN_RESERVED, .budget = 64, .flags = MEMPLAN_PINNED, .offset = 0x1040},
        {.name = "loader", .kind = MEMPLAN_ARENA, .budget = 64, .flags = MEMPLAN_OWN_THREAD},
    };
    memplan_plan plan = {
        .name = "console", .total = 256, .regions = specs, .count = COUNT(specs), .origin = 0x1000};
    size_t size = memplan_bytes_needed(&plan);
    char *buffer = malloc(skew + size), report[2048];
    memplan_map *map = memplan_create(&plan, buffer + skew, size);
    name[0] = '?';
    char *screen = memplan_bytes(memplan_find(map, "screen"), NULL);
    CHECK(screen >= buffer && (uintptr_t)screen % 4096 == 0x40);
    CHECK(memplan_alloc(memplan_find(map, "loader"), 64, 0));
    CHECK(memplan_report_to_buffer(map, report, sizeof report) && strstr(report, "1040"));
    OK(memplan_destroy(map));
    free(buffer);
}

// A program may have sized a static buffer by these figures, so they must never grow.
static void a_map_needs_no_more_than_it_did(void) {
    CHECK(memplan_bytes_needed(&PLAN) <= (memplan_is_checked() ? 69147582 : 1075694));
}

int main(void) {
    memplan_map *map = new_map();
    a_map_needs_no_more_than_it_did();
    memplan_set_fault_handler(ignore_fault, NULL);
    arena_holds_its_budget_exactly(map);
    stack_rewinds_and_pops(map);
    pool_has_handles_and_can_be_walked(map);
    growing_pool_borrows_from_its_parent(map);
    heap_frees_in_any_order(memplan_find(map, "scripts"));
    heap_frees_in_any_order(memplan_find(map, "libraries"));
    reserved_bytes_are_handed_over(map);
    OK(memplan_verify_map(map));
    OK(memplan_destroy(map));
    for (size_t skew = 0; skew < 17; skew++) a_map_fits_the_bytes_it_asks_for(skew);
    return 0;
}
