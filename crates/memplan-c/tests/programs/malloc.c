// The malloc family, bound to each kind of region that can serve it.

#include <errno.h>

#include "support.h"

static memplan_region *bound;
MEMPLAN_DEFINE_MALLOC(library, bound)

static void follows_the_standard(void) {
    void *empty = library_malloc(0), *other = library_malloc(0);
    CHECK(is_aligned(empty, 16) && is_aligned(other, 16) && empty != other);
    library_free(other);
    library_free(empty);

    library_free(memset(library_malloc(300), 0xFF, 300));
    char *block = library_calloc(100, 3);
    CHECK(is_all(block, 0, 300));
    memset(block, 9, 300);

    size_t impossible[] = {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX / 2 + 1, SIZE_MAX / 2 - 7, 1024 * KIB};
    for (size_t index = 0; index < COUNT(impossible); index++) {
        errno = 0;
        CHECK(!library_malloc(impossible[index]) && errno == ENOMEM);
        GIVES_NULL(library_realloc(block, impossible[index]), MEMPLAN_FULL, "is full");
    }
    FAILED(MEMPLAN_FULL, "asked for 1,048,576 B");
    GIVES_NULL(library_calloc(SIZE_MAX / 2 + 2, 2), MEMPLAN_FULL, "is full");

    block = library_realloc(block, 3000);
    CHECK(is_all(block, 9, 300));
    block = library_realloc(block, 10);
    CHECK(is_all(block, 9, 10) && !library_realloc(block, 0));
    library_free(library_realloc(NULL, 1));
    CHECK(usage_of(bound).used == 0);
}

// Every block keeps its contents, and every byte comes back, in whatever order they are freed.
static void survives_any_order(void) {
    unsigned char *blocks[16] = {0};
    size_t sizes[COUNT(blocks)] = {0};
    for (int step = 1; step <= 6000; step++) {
        int slot = rand() % (int)COUNT(blocks);
        size_t size = rand() % 3 ? (size_t)rand() % 200 : 0;
        CHECK(is_all(blocks[slot], slot, sizes[slot]));
        unsigned char *block = library_realloc(blocks[slot], size);
        CHECK(block || size == 0);
        CHECK(is_all(block, slot, size < sizes[slot] ? size : sizes[slot]));
        blocks[slot] = block ? memset(block, slot, size) : NULL;
        sizes[slot] = size;
        if (step % 60 == 0) {
            for (size_t each = 0; each < COUNT(blocks); each++) library_free(blocks[each]);
            memset(blocks, 0, sizeof blocks);
            memset(sizes, 0, sizeof sizes);
            CHECK(usage_of(bound).used == 0);
        }
    }
    OK(memplan_verify(bound));
}

static void a_stack_frees_nothing_below_a_bookmark(void) {
    memplan_bookmark bookmark;
    char *kept = memset(library_malloc(16), 1, 16), *buried = library_malloc(16);
    OK(memplan_mark(bound, &bookmark));
    void *above = library_malloc(16);
    library_free(buried);
    library_free(above);
    CHECK(usage_of(bound).used == 64 && library_malloc(500));
    OK(memplan_rewind(bound, bookmark));

    char *plain = memset(memplan_alloc(bound, 64, 0), 2, 64);
    library_free(library_malloc(16));
    CHECK(usage_of(bound).used == 128 && is_all(kept, 1, 16) && is_all(plain, 2, 64));
}

int main(void) {
    const char *names[] = {"scripts", "libraries", "menus"};
    memplan_map *map = new_map();
    memplan_set_fault_handler(ignore_fault, NULL);
    for (size_t index = 0; index < COUNT(names); index++) {
        bound = memplan_find(map, names[index]);
        follows_the_standard();
        survives_any_order();
    }
    a_stack_frees_nothing_below_a_bookmark();
    OK(memplan_verify_map(map));
    OK(memplan_destroy(map));
    return 0;
}
