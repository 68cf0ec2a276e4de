// Null, the wrong kind of region, stale bookmarks and handles, and plans that cannot work.

#include "support.h"

#define IS_NULL MEMPLAN_BAD_ARGUMENT, "is null"
#define IS_WRONG MEMPLAN_WRONG_KIND, "this call needs"
#define EXPECT(how, call, failure) how(call, failure)

static bool refuse_text(void *user, const char *text, size_t size) {
    (void)user, (void)text, (void)size;
    return false;
}

static void every_pointer_may_be_null(memplan_map *map) {
    memplan_region *menus = memplan_find(map, "menus");
    memplan_bookmark bookmark = {{0}};
    memplan_handle handle = 0;
    memplan_usage usage;
    char byte = 1;

    EXPECT(GIVES_NULL, memplan_bytes_needed(NULL), IS_NULL);
    EXPECT(GIVES_NULL, memplan_create(NULL, &byte, 1), IS_NULL);
    EXPECT(GIVES_NULL, memplan_create(&PLAN, NULL, 1), IS_NULL);
    EXPECT(GIVES_NULL, memplan_find(NULL, "frame"), IS_NULL);
    EXPECT(GIVES_NULL, memplan_find(map, NULL), IS_NULL);
    EXPECT(GIVES_NULL, memplan_alloc(NULL, 1, 1), IS_NULL);
    EXPECT(GIVES_NULL, memplan_resize(NULL, NULL, 1, 1, 1), IS_NULL);
    EXPECT(GIVES_NULL, memplan_push(NULL, 1, 1), IS_NULL);
    EXPECT(GIVES_NULL, memplan_insert(NULL, NULL), IS_NULL);
    EXPECT(GIVES_NULL, memplan_get(NULL, 1), IS_NULL);
    EXPECT(GIVES_NULL, memplan_next(NULL, &handle), IS_NULL);
    EXPECT(GIVES_NULL, memplan_next(memplan_find(map, "actors"), NULL), IS_NULL);
    EXPECT(GIVES_NULL, memplan_bytes(NULL, NULL), IS_NULL);
    EXPECT(GIVES_NULL, memplan_malloc(NULL, 1), IS_NULL);
    EXPECT(GIVES_NULL, memplan_calloc(NULL, 1, 1), IS_NULL);
    EXPECT(GIVES_NULL, memplan_realloc(NULL, &byte, 1), IS_NULL);
    EXPECT(FAILS, memplan_free(NULL, &byte), IS_NULL);
    EXPECT(FAILS, memplan_dealloc(NULL, &byte, 1), IS_NULL);
    EXPECT(FAILS, memplan_reset(NULL), IS_NULL);
    EXPECT(FAILS, memplan_mark(NULL, &bookmark), IS_NULL);
    EXPECT(FAILS, memplan_mark(menus, NULL), IS_NULL);
    EXPECT(FAILS, memplan_rewind(NULL, bookmark), IS_NULL);
    EXPECT(FAILS, memplan_pop(NULL, &byte, 1), IS_NULL);
    EXPECT(FAILS, memplan_pop(menus, NULL, 1), IS_NULL);
    EXPECT(FAILS, memplan_remove(NULL, 1), IS_NULL);
    EXPECT(FAILS, memplan_get_usage(NULL, &usage), IS_NULL);
    EXPECT(FAILS, memplan_get_usage(menus, NULL), IS_NULL);
    EXPECT(FAILS, memplan_verify(NULL), IS_NULL);
    EXPECT(FAILS, memplan_verify_map(NULL), IS_NULL);
    EXPECT(FAILS, memplan_report(NULL, refuse_text, NULL), IS_NULL);
    EXPECT(FAILS, memplan_report(map, NULL, NULL), IS_NULL);
    EXPECT(FAILS, memplan_leaks(NULL, refuse_text, NULL), IS_NULL);
    EXPECT(FAILS, memplan_moment(NULL), IS_NULL);
    EXPECT(FAILS, memplan_capture_start(NULL, "game", NULL, NULL, 0), IS_NULL);
    EXPECT(FAILS, memplan_capture_start(map, NULL, NULL, NULL, 0), IS_NULL);
    EXPECT(FAILS, memplan_capture_write(NULL, refuse_text, NULL), IS_NULL);
    EXPECT(FAILS, memplan_capture_finish(NULL), IS_NULL);
    EXPECT(FAILS, memplan_bind_malloc(NULL), IS_NULL);
    CHECK(memplan_report_to_buffer(NULL, &byte, 1) == 0 && byte == 0);
    FAILS(memplan_report(map, memplan_write_stream, NULL), MEMPLAN_WRITE_FAILED, "callback");
    GIVES_NULL(memplan_alloc_at(menus, SIZE_MAX, 1, NULL, 0), MEMPLAN_FULL, "or library asked");
    OK(memplan_free(menus, NULL));
    OK(memplan_dealloc(menus, NULL, 1));
    OK(memplan_destroy(NULL));
    memplan_end_frame(NULL);
}

static void each_call_knows_its_kinds(memplan_map *map) {
    for (size_t index = 0; index < COUNT(REGIONS); index++) {
        memplan_region *region = memplan_find(map, REGIONS[index].name);
        memplan_kind kind = REGIONS[index].kind;
        bool is_heap = kind == MEMPLAN_HEAP || kind == MEMPLAN_SHARED_HEAP;
        memplan_bookmark bookmark = {{0}};
        memplan_handle handle = 0;
        if (kind != MEMPLAN_STACK) {
            EXPECT(FAILS, memplan_mark(region, &bookmark), IS_WRONG);
            EXPECT(FAILS, memplan_rewind(region, bookmark), IS_WRONG);
            EXPECT(GIVES_NULL, memplan_push(region, 1, 1), IS_WRONG);
            EXPECT(FAILS, memplan_pop(region, &handle, 1), IS_WRONG);
        }
        if (kind != MEMPLAN_POOL) {
            EXPECT(GIVES_NULL, memplan_insert(region, &handle), IS_WRONG);
            EXPECT(GIVES_NULL, memplan_get(region, 1), IS_WRONG);
            EXPECT(GIVES_NULL, memplan_next(region, &handle), IS_WRONG);
            EXPECT(FAILS, memplan_remove(region, 1), IS_WRONG);
        }
        if (kind != MEMPLAN_STACK && !is_heap) {
            EXPECT(GIVES_NULL, memplan_malloc(region, 1), IS_WRONG);
            EXPECT(GIVES_NULL, memplan_realloc(region, &handle, 1), IS_WRONG);
            EXPECT(FAILS, memplan_free(region, &handle), IS_WRONG);
        }
        if (is_heap || kind == MEMPLAN_RESERVED) EXPECT(FAILS, memplan_reset(region), IS_WRONG);
        if (kind != MEMPLAN_RESERVED) EXPECT(GIVES_NULL, memplan_bytes(region, NULL), IS_WRONG);
        if (kind != MEMPLAN_SHARED_HEAP) EXPECT(FAILS, memplan_bind_malloc(region), IS_WRONG);
    }
    EXPECT(GIVES_NULL, memplan_alloc(memplan_find(map, "music"), 1, 1), IS_WRONG);
    GIVES_NULL(memplan_find(map, "sound"), MEMPLAN_NOT_FOUND, "no region called `sound`");
    FAILS(memplan_bind_malloc(memplan_find(map, "libraries")), MEMPLAN_UNSUPPORTED, "memplan_malloc.h");
}

static void requests_must_make_sense(memplan_map *map) {
    memplan_region *frame = memplan_find(map, "frame"), *actors = memplan_find(map, "actors");
    GIVES_NULL(memplan_alloc(frame, 8, 24), MEMPLAN_BAD_ARGUMENT, "24 is no power of two");
    GIVES_NULL(memplan_alloc(frame, SIZE_MAX / 2, 16), MEMPLAN_FULL, "is full");
    GIVES_NULL(memplan_alloc(frame, 1, SIZE_MAX / 2 + 1), MEMPLAN_FULL, "is full");
    GIVES_NULL(memplan_alloc(actors, 13, 0), MEMPLAN_BAD_ARGUMENT, "objects of 12 B");
    GIVES_NULL(memplan_alloc(actors, 12, 8), MEMPLAN_BAD_ARGUMENT, "aligned to 4");
}

static void bookmarks_and_handles_go_stale(memplan_map *map) {
    memplan_region *menus = memplan_find(map, "menus"), *actors = memplan_find(map, "actors");
    memplan_region *shots = memplan_find(map, "shots");
    memplan_bookmark outer, inner, zero = {{0}};
    memplan_handle old, current, shot;

    OK(memplan_mark(menus, &outer));
    CHECK(memplan_alloc(menus, 1, 1));
    OK(memplan_mark(menus, &inner));
    OK(memplan_rewind(menus, outer));
    FAILS(memplan_rewind(menus, inner), MEMPLAN_STALE, "region `menus`: the mark is stale");
    FAILS(memplan_rewind(memplan_find(map, "rooms"), outer), MEMPLAN_STALE, "another stack");
    FAILS(memplan_rewind(menus, zero), MEMPLAN_STALE, "another stack");
    OK(memplan_reset(menus));
    FAILS(memplan_rewind(menus, outer), MEMPLAN_STALE, "stale");

    void *slot = memplan_insert(actors, &old);
    OK(memplan_remove(actors, old));
    CHECK(memplan_insert(actors, &current) == slot && memplan_insert(shots, &shot));
    memplan_handle bad[] = {old, shot, 0, current + 1, UINT64_MAX};
    for (size_t index = 0; index < COUNT(bad); index++) {
        GIVES_NULL(memplan_get(actors, bad[index]), MEMPLAN_STALE, "region `actors`");
        FAILS(memplan_remove(actors, bad[index]), MEMPLAN_STALE, "stale");
    }
}

static void plan_is_refused(memplan_spec second, const char *words) {
    memplan_spec specs[] = {{.name = "a", .kind = MEMPLAN_STACK, .budget = 64}, second};
    memplan_plan plan = {.name = "small", .total = 128, .regions = specs, .count = COUNT(specs)};
    GIVES_NULL(memplan_bytes_needed(&plan), MEMPLAN_BAD_PLAN, words);
    GIVES_NULL(memplan_create(&plan, specs, 1), MEMPLAN_BAD_PLAN, words);
}

#define REFUSED(words, ...) plan_is_refused((memplan_spec){__VA_ARGS__}, words)

static void plans_are_checked(void) {
    static char small[64 * KIB];
    memplan_plan plan = PLAN;
    REFUSED("`b` does not fit: it ends 1 B past", .name = "b", .kind = MEMPLAN_ARENA, .budget = 65);
    REFUSED("twice", .name = "a", .kind = MEMPLAN_ARENA);
    REFUSED("no valid `kind`", .name = "b");
    REFUSED("overlaps", .name = "b", .kind = MEMPLAN_ARENA, .flags = MEMPLAN_PINNED, .offset = 32);
    REFUSED("MEMPLAN_PINNED", .name = "b", .kind = MEMPLAN_ARENA, .offset = 64);
    REFUSED("flag", .name = "b", .kind = MEMPLAN_ARENA, .flags = 4);
    REFUSED("`b` sets `spare`", .name = "b", .kind = MEMPLAN_ARENA, .spare = {0, 0, 0, 1});
    REFUSED("no power of two", .name = "b", .kind = MEMPLAN_ARENA, .align = 3);
    REFUSED("`size`", .name = "b", .kind = MEMPLAN_POOL, .budget = 1);
    REFUSED("`size`", .name = "b", .kind = MEMPLAN_POOL, .budget = 1, .size = SIZE_MAX / 2 - 64);
    REFUSED("too large", .name = "b", .kind = MEMPLAN_POOL, .budget = SIZE_MAX, .size = 64);
    REFUSED("`parent`", .name = "b", .kind = MEMPLAN_GROWING_POOL, .size = 8);
    REFUSED("`parent`", .name = "b", .kind = MEMPLAN_GROWING_POOL, .size = 8, .parent = "a");
    GIVES_NULL(memplan_create(&plan, small, sizeof small), MEMPLAN_BAD_PLAN, "has 65,536 B");
    GIVES_NULL(memplan_create(&plan, small, 0), MEMPLAN_BAD_PLAN, "has 0 B");
    plan.spare[0] = 1;
    GIVES_NULL(memplan_bytes_needed(&plan), MEMPLAN_BAD_PLAN, "the plan sets `spare`");
    plan.spare[0] = 0;
    plan.count = MEMPLAN_MAX_REGIONS + 1;
    GIVES_NULL(memplan_bytes_needed(&plan), MEMPLAN_BAD_PLAN, "the most is 64");
    plan.count = 1, plan.regions = NULL;
    EXPECT(GIVES_NULL, memplan_bytes_needed(&plan), IS_NULL);
}

int main(void) {
    memplan_map *map = new_map();
    memplan_region *frame = memplan_find(map, "frame");
    CHECK(memplan_last_status() == MEMPLAN_OK && !*memplan_last_error());
    memplan_set_fault_handler(ignore_fault, NULL);
    every_pointer_may_be_null(map);
    each_call_knows_its_kinds(map);
    requests_must_make_sense(map);
    bookmarks_and_handles_go_stale(map);
    plans_are_checked();
    OK(memplan_verify_map(map));
    OK(memplan_destroy(map));
    EXPECT(GIVES_NULL, memplan_alloc(frame, 1, 1), IS_WRONG);
    OK(memplan_destroy(map));
    return 0;
}
