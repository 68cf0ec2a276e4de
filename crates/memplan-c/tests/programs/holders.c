// Allocates through wrappers from a region of every kind, in ways that leave known lines holding
// known bytes. It writes a capture.

#include <errno.h>

#include "support.h"

static memplan_region *frame, *menus, *rooms, *actors, *scripts, *libraries, *nodes, *events;
static void *volatile last;

// The store keeps the call from being a jump.
__attribute__((noinline)) static void *engine_alloc(memplan_region *region, size_t size) {
    return last = memplan_alloc(region, size, 0); // the wrapper
}

__attribute__((noinline)) static void *engine_malloc(memplan_region *region, size_t size) {
    return last = memplan_malloc(region, size);
}

static void use_heaps(void) {
    void *level = engine_malloc(scripts, 20000); // level
    void *names = engine_malloc(scripts, 100);
    names = memplan_realloc(scripts, names, 300); // names
    CHECK(memplan_calloc(scripts, 10, 7)); // zeroed
    OK(memplan_free(scripts, level));
    CHECK(engine_alloc(scripts, 500)); // after the peak

    void *sound = engine_alloc(libraries, 64);
    CHECK(memplan_resize(libraries, sound, 64, 5000, 0)); // sound
}

static void use_arena(void) {
    void *buried = engine_alloc(frame, 1000); // buried
    void *grown = engine_alloc(frame, 16);
    CHECK(memplan_resize(frame, grown, 16, 800, 0)); // grown
    OK(memplan_dealloc(frame, buried, 1000));
    OK(memplan_dealloc(frame, engine_alloc(frame, 96), 96));
    for (int count = 0; count < 3; count++) {
        CHECK(engine_alloc(nodes, 24)); // node
    }
    OK(memplan_reset(frame));
    CHECK(engine_alloc(frame, 40)); // next frame
}

static void use_stacks(void) {
    memplan_bookmark marks[10];
    CHECK(engine_alloc(menus, 33)); // title
    // The last two take bytes of the budget.
    for (size_t index = 0; index < COUNT(marks); index++) {
        OK(memplan_mark(menus, &marks[index]));
        CHECK(engine_alloc(menus, 200)); // page
    }
    void *tip = memplan_push(menus, 50, 64); // tip
    OK(memplan_pop(menus, tip, 50));
    OK(memplan_rewind(menus, marks[1]));

    void *door = engine_malloc(rooms, 0); // door
    void *wall = engine_malloc(rooms, 100); // wall
    void *roof = engine_malloc(rooms, 10);
    roof = memplan_realloc(rooms, roof, 200); // roof
    OK(memplan_free(rooms, wall));
    OK(memplan_free(rooms, roof));
    CHECK(door);
}

static void use_pools(void) {
    memplan_handle handles[100];
    for (size_t index = 0; index < COUNT(handles); index++) {
        CHECK(memplan_insert(actors, &handles[index])); // actor
    }
    for (size_t index = 2; index < COUNT(handles); index++) {
        OK(memplan_remove(actors, handles[index]));
    }
    OK(memplan_dealloc(actors, memplan_get(actors, handles[0]), sizeof(actor)));

    CHECK(engine_alloc(events, 8)); // event
    OK(memplan_reset(events));
}

static void print_fault(void *user, const memplan_fault *fault) {
    (void)user;
    fprintf(stderr, "handler: %s:%d\n%s\n", fault->file, fault->line, fault->message);
}

int main(void) {
    memplan_map *map = new_map();
    frame = memplan_find(map, "frame"), menus = memplan_find(map, "menus");
    rooms = memplan_find(map, "rooms"), actors = memplan_find(map, "actors");
    scripts = memplan_find(map, "scripts"), libraries = memplan_find(map, "libraries");
    nodes = memplan_find(map, "nodes"), events = memplan_find(map, "events");
    OK(memplan_capture_start(map, "game", "capture.json", NULL, 0));

    errno = EDOM;
    use_heaps(), use_arena(), use_stacks(), use_pools();
    CHECK(errno == EDOM);

    memplan_set_fault_handler(print_fault, NULL);
    CHECK(!engine_alloc(menus, 20000)); // too much
    CHECK(errno == ENOMEM);
    fprintf(stderr, "last error: %s\n", memplan_last_error());

    OK(memplan_destroy(map));
    return 0;
}
