#include <stdlib.h>

#define APART __attribute__((noinline))

typedef struct { char bytes[10000]; } Enemy;
void *volatile kept;

static inline __attribute__((always_inline)) void add_tiles(void) {
    kept = malloc(10000); // tiles
}

APART void load_level(void) {
    add_tiles(); // level
}

APART void *alloc_level(void) { return kept = malloc(20000); }
APART Enemy *spawn(int count) { return kept = malloc(count * sizeof(Enemy)); }
APART void *make_texture(void) { return kept = malloc(40000); }
APART void *load_asset(size_t size) { return kept = malloc(size); }
APART Enemy *enemy_alloc(int count) { return kept = malloc(count * sizeof(Enemy)); }
APART void *engine_alloc(size_t size) { return kept = malloc(size); }

int main(void) {
    load_level();
    alloc_level();
    spawn(3);
    make_texture();
    load_asset(50000);
    enemy_alloc(6);
    engine_alloc(70000);
    return 0;
}
