// Usage: worded CASE [malloc-only]. Damages a block of the real malloc, which a checked build reports.

#include <memplan_malloc.h>

#include <string>

#include "support.h"

struct alignas(64) wide {
    char bytes[64];
};

int main(int count, char **arguments) {
    memplan_spec regions[] = {memplan_spec(), memplan_spec()};
    regions[0].name = "heap", regions[0].kind = MEMPLAN_SHARED_HEAP, regions[0].budget = 512 * KIB;
    regions[0].flags = count > 2 ? MEMPLAN_MALLOC_ONLY : 0;
    regions[1].name = "stack", regions[1].kind = MEMPLAN_STACK, regions[1].budget = 64 * KIB;
    regions[1].allowance = KIB;
    memplan_plan plan = memplan_plan();
    plan.name = "game", plan.total = 1024 * KIB, plan.regions = regions, plan.count = 2;
    size_t size = memplan_bytes_needed(&plan);
    memplan_map *map = memplan_create(&plan, malloc(size), size);
    memplan_region *stack = memplan_find(map, "stack");
    std::string name = arguments[1];
    OK(memplan_bind_malloc(memplan_find(map, "heap")));

    char *volatile block = nullptr;
    if (name == "new") {
        block = new char[8], block[8] = 0;
        delete[] block;
    } else if (name == "aligned") {
        block = (new wide)->bytes, block[65] = 0;
    } else if (name == "grown") {
        block = (char *)realloc(malloc(8), 70000), block[70000] = 0;
    } else if (name == "shrunk") {
        block = (char *)realloc(malloc(100), 5), block[5] = 0;
    } else if (name == "freed") {
        block = (char *)malloc(40), free(block), block[3] = 0;
        FAILS(memplan_verify_map(map), MEMPLAN_CORRUPT, "write after free");
        return fputs(memplan_last_error(), stderr);
    } else if (name == "twice") {
        block = (char *)malloc(40), free(block);
    } else if (name == "inside") {
        block = (char *)calloc(1, 100) + 32;
    } else if (name == "stack") {
        block = (char *)memplan_malloc(stack, 10), block[10] = 0;
        memplan_free(stack, block);
    } else if (name == "allowance") {
        while (memplan_alloc(stack, 1, 1)) continue;
    }
    free(block);
}
