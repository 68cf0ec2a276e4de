// Fills a pmr container in a region of every kind, and writes a capture.

#include <list>
#include <memplan.hpp>
#include <vector>

#include "support.h"

struct Node {
    void *links[2];
    long value;
};

int main() {
    const memplan_spec regions[] = {
        memplan::spec("arena", MEMPLAN_ARENA, 4 * KIB),
        memplan::spec("stack", MEMPLAN_STACK, 4 * KIB),
        memplan::spec("heap", MEMPLAN_HEAP, 16 * KIB),
        memplan::spec("shared", MEMPLAN_SHARED_HEAP, 16 * KIB),
        memplan::pool_of<Node>("pool", 10),
        memplan::pool_of<Node>("growing", 10, "shared"),
    };
    const memplan_plan plan = memplan::plan("game", 64 * KIB, regions);
    std::vector<char> buffer(memplan_bytes_needed(&plan));
    memplan_map *map = memplan_create(&plan, buffer.data(), buffer.size());
    OK(memplan_capture_start(map, "game", "capture.json", nullptr, 0));
    {
        memplan::resource arena(memplan_find(map, "arena")), stack(memplan_find(map, "stack"));
        memplan::resource heap(memplan_find(map, "heap")), pool(memplan_find(map, "pool"));
        memplan::resource growing(memplan_find(map, "growing"));
        memplan::scope scope(stack.region());

        std::pmr::vector<char> in_arena(100, &arena); // arena
        std::pmr::vector<char> in_stack(200, &stack); // stack
        std::pmr::vector<char> in_heap(300, &heap); // heap
        std::pmr::list<long> in_pool(4, &pool); // pool
        std::pmr::list<long> in_growing(5, &growing); // growing
    }
    OK(memplan_destroy(map));
    return 0;
}
