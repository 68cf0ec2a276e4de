#include "common.h"

/* Leaves holes of many sizes, and exits with 3 if a request is refused. */
static void fragment(void) {
    static void *blocks[500];
    for (int i = 0; i < 50000; i++) {
        void **block = &blocks[rand() % 500];
        size_t size = 1 + rand() % (i % 50 ? 600 : 60000);
        if (i % 3) free(*block), *block = i % 7 ? malloc(size) : memalign(256, size);
        else *block = realloc(*block, size);
        if (!*block) exit(3);
    }
}

static void exceed(void) {
    char *level = strcpy(malloc(600000), "level");
    assert(!malloc(500000) && errno == ENOMEM); /* too much */
    assert(!realloc(level, 1100000) && strcmp(level, "level") == 0);
    free(level);
    size_t held = 0;
    while (malloc(1000)) held += 1000;
    assert(held > 1000000 && held < 1 << 20);
}

static void large(void) {
    char *block = calloc(300, 1 << 20);
    assert(block && block[(300 << 20) - 1] == 0);
    assert(!malloc(300 << 20));
    free(block);
    assert(malloc(300 << 20));
}

int main(int argc, char **argv) {
    CASE(fragment);
    CASE(exceed);
    CASE(large);
    return 1;
}
