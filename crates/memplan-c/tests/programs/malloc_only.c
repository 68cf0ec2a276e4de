// Heaps with the flag MEMPLAN_MALLOC_ONLY.

#define _GNU_SOURCE

#include <memplan_malloc.h>

#include "support.h"

static memplan_spec specs[] = {
    {.name = "own", .kind = MEMPLAN_HEAP, .budget = 512 * KIB, .flags = MEMPLAN_MALLOC_ONLY},
    {.name = "shared", .kind = MEMPLAN_SHARED_HEAP, .budget = 2048 * KIB, .flags = MEMPLAN_MALLOC_ONLY},
    {.name = "plain", .kind = MEMPLAN_HEAP, .budget = 4 * KIB},
};
static const memplan_plan plan = {
    .name = "game", .total = 4096 * KIB, .regions = specs, .count = COUNT(specs)};

static size_t cost(memplan_region *heap, size_t size) {
    void *block = memplan_malloc(heap, size);
    size_t used = usage_of(heap).used;
    CHECK(is_aligned(block, 16));
    OK(memplan_free(heap, block));
    return used;
}

static void a_header_takes_8_bytes(memplan_region *heap) {
    CHECK(cost(heap, 0) == 16 && cost(heap, 8) == 16 && cost(heap, 9) == 32 && cost(heap, 24) == 32);
    CHECK(cost(heap, 65464) == 65464 + 8 && cost(heap, 65480) == 65480 + 24);
}

// A block of 65,472 B or more needs a longer header, so its contents move within it.
static void contents_survive_a_change_of_header(memplan_region *heap, bool has_neighbour) {
    size_t sizes[] = {100, 65471, 65472, 65471, 70000, 9}, kept = 0;
    unsigned char *block = NULL;
    void *neighbours[COUNT(sizes)] = {0};
    for (size_t step = 0; step < COUNT(sizes); step++) {
        block = memplan_realloc(heap, block, sizes[step]);
        CHECK(is_aligned(block, 16));
        for (size_t at = 0; at < sizes[step]; at++) {
            CHECK(at >= kept || block[at] == at % 251);
            block[at] = (unsigned char)(at % 251);
        }
        kept = sizes[step];
        if (has_neighbour) neighbours[step] = memplan_malloc(heap, 2000);
        OK(memplan_verify(heap));
    }
    for (size_t step = 0; step < COUNT(sizes); step++) OK(memplan_free(heap, neighbours[step]));
    OK(memplan_free(heap, block));
    CHECK(usage_of(heap).used == 0);
}

static void sized_calls_are_refused(memplan_region *heap) {
    void *block = memplan_malloc(heap, 32);
    GIVES_NULL(memplan_alloc(heap, 32, 0), MEMPLAN_WRONG_KIND, "MEMPLAN_MALLOC_ONLY");
    GIVES_NULL(memplan_resize(heap, block, 32, 64, 0), MEMPLAN_WRONG_KIND, "MEMPLAN_MALLOC_ONLY");
    FAILS(memplan_dealloc(heap, block, 32), MEMPLAN_WRONG_KIND, "MEMPLAN_MALLOC_ONLY");
    OK(memplan_free(heap, block));
}

static void aligned_blocks_work(memplan_region *heap) {
    OK(memplan_bind_malloc(heap));
    for (size_t align = 16; align <= 128 * KIB; align *= 2) {
        for (size_t size = 24; size < 100 * KIB; size += 70000) {
            void *block = memalign(align, size);
            CHECK(is_aligned(block, align) && malloc_usable_size(block) == size);
            CHECK(usage_of(heap).used == size + 8 || size > 24);
            block = realloc(memset(block, 7, size), size + 66000);
            CHECK(is_all(block, 7, size));
            free(block);
        }
    }
    CHECK(usage_of(heap).used == 0);
}

static void plans_are_checked(void) {
    specs[2] = (memplan_spec){
        .name = "nodes", .kind = MEMPLAN_GROWING_POOL, .budget = 8, .size = 8, .parent = "shared"};
    GIVES_NULL(memplan_bytes_needed(&plan), MEMPLAN_BAD_PLAN, "not one for malloc only");
    specs[0].kind = MEMPLAN_STACK;
    GIVES_NULL(memplan_bytes_needed(&plan), MEMPLAN_BAD_PLAN, "only a heap can have");
}

int main(void) {
    size_t size = memplan_bytes_needed(&plan);
    memplan_map *map = memplan_create(&plan, malloc(size), size);
    CHECK(map && cost(memplan_find(map, "plain"), 8) == 32);
    for (size_t index = 0; index < 2; index++) {
        memplan_region *heap = memplan_find(map, specs[index].name);
        a_header_takes_8_bytes(heap);
        contents_survive_a_change_of_header(heap, false);
        contents_survive_a_change_of_header(heap, true);
        sized_calls_are_refused(heap);
    }
    aligned_blocks_work(memplan_find(map, "shared"));
    OK(memplan_verify_map(map));
    plans_are_checked();
    return 0;
}
