// Usage: corruption CASE. Commits one misuse, which must abort at the line labelled with its name.

#include "support.h"

int main(int count, char **arguments) {
    memplan_map *map = new_map();
    memplan_region *frame = memplan_find(map, "frame"), *menus = memplan_find(map, "menus");
    memplan_region *actors = memplan_find(map, "actors"), *nodes = memplan_find(map, "nodes");
    memplan_region *scripts = memplan_find(map, "scripts");
    char *block = memplan_malloc(scripts, 10), local[64] = "";
    CHECK(count == 2);
#define CASE(name) if (strcmp(arguments[1], name) == 0)

    CASE("free twice") {
        memplan_free(scripts, block);
        memplan_free(scripts, block);  // free twice
    }
    CASE("free twice on a stack") {
        block = memplan_malloc(menus, 10);
        memplan_malloc(menus, 10);
        memplan_free(menus, block);
        memplan_free(menus, block);  // free twice on a stack
    }
    CASE("free a local") memplan_free(scripts, local);                // free a local
    CASE("dealloc a local") memplan_dealloc(scripts, local, 8);       // dealloc a local
    CASE("give a pool a local") memplan_dealloc(actors, local, 8);    // give a pool a local
    CASE("give a growing pool a local") memplan_dealloc(nodes, local, 8);  // give a growing pool a local
    CASE("overrun an arena") {
        memset(memplan_alloc(frame, 10, 1), 0, 11);
        memplan_reset(frame);  // overrun an arena
    }
    CASE("overrun a stack") {
        memplan_bookmark bookmark;
        memplan_mark(menus, &bookmark);
        memset(memplan_alloc(menus, 10, 1), 0, 11);
        memplan_rewind(menus, bookmark);  // overrun a stack
    }
    CASE("overrun a pool") {
        memplan_handle handle;
        memset(memplan_insert(actors, &handle), 0, sizeof(actor) + 1);
        memplan_remove(actors, handle);  // overrun a pool
    }
    CASE("overrun a malloc") {
        block[10] = 0;
        memplan_free(scripts, block);  // overrun a malloc
    }
    CASE("underrun a malloc") {
        block[-1] = 0;
        memplan_free(scripts, block);  // underrun a malloc
    }
    return 0;
}
