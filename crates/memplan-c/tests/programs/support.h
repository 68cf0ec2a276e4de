// What the test programs share: assertions, and one map with a region of every kind.

#include <memplan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KIB 1024
#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
#define OK(call) CHECK((call) == MEMPLAN_OK)

// The last failure had this status, and its message has these words.
#define FAILED(status, words) \
    CHECK(memplan_last_status() == (status) && strstr(memplan_last_error(), words))
#define FAILS(call, status, words) (CHECK((call) == (status)), FAILED(status, words))
#define GIVES_NULL(call, status, words) (CHECK(!(call)), FAILED(status, words))

static inline void give_up(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: not true: %s\nlast error: %s\n", file, line, condition,
            memplan_last_error());
    exit(1);
}

static inline memplan_usage usage_of(memplan_region *region) {
    memplan_usage usage;
    OK(memplan_get_usage(region, &usage));
    return usage;
}

static inline bool is_aligned(const void *block, size_t align) {
    return block && (uintptr_t)block % align == 0;
}

static inline bool is_all(const void *block, int byte, size_t size) {
    const unsigned char *bytes = (const unsigned char *)block;
    while (size > 0 && bytes[size - 1] == byte) size--;
    return size == 0;
}

static inline void ignore_fault(void *user, const memplan_fault *fault) {
    (void)user, (void)fault;
}

#ifndef __cplusplus

typedef struct {
    int health, x, y;
} actor;

static const memplan_spec REGIONS[] = {
    {.name = "frame", .kind = MEMPLAN_ARENA, .budget = 4 * KIB},
    {.name = "menus", .kind = MEMPLAN_STACK, .budget = 16 * KIB},
    {.name = "rooms", .kind = MEMPLAN_STACK, .budget = KIB},
    {.name = "actors", .kind = MEMPLAN_POOL, .budget = 200, .size = sizeof(actor), .align = 4},
    {.name = "shots", .kind = MEMPLAN_POOL, .budget = 4, .size = 8, .align = 64},
    {.name = "scripts", .kind = MEMPLAN_HEAP, .budget = 64 * KIB},
    {.name = "libraries", .kind = MEMPLAN_SHARED_HEAP, .budget = 512 * KIB},
    {.name = "nodes", .kind = MEMPLAN_GROWING_POOL, .budget = 100, .size = 32, .parent = "frame"},
    {.name = "events", .kind = MEMPLAN_GROWING_POOL, .budget = 50, .size = 8, .parent = "scripts"},
    {.name = "music", .kind = MEMPLAN_RESERVED, .budget = 8 * KIB, .align = 256},
};

static const memplan_plan PLAN = {
    .name = "game", .total = 1024 * KIB, .regions = REGIONS, .count = COUNT(REGIONS)};

static inline memplan_map *new_map(void) {
    static char buffer[96 * 1024 * KIB];
    memplan_map *map;
    CHECK(memplan_bytes_needed(&PLAN) <= sizeof buffer);
    map = memplan_create(&PLAN, buffer, memplan_bytes_needed(&PLAN));
    CHECK(map);
    return map;
}

#endif
