// Making, using, recording and reporting a map calls no malloc, on the failure path either.

#include "support.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static volatile int calls;

void *malloc(size_t size) {
    return calls++, __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return calls++, __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return calls++, __libc_realloc(block, size);
}

static bool count_bytes(void *user, const char *text, size_t size) {
    *(size_t *)user += size;
    return text;
}

int main(void) {
    static char recording[256 * KIB];
    size_t written = 0;
    int before = calls;
    memplan_map *map = new_map();
    OK(memplan_capture_start(map, "game", NULL, recording, sizeof recording));
    for (size_t index = 0; index < COUNT(REGIONS); index++) {
        memplan_region *region = memplan_find(map, REGIONS[index].name);
        while (memplan_alloc(region, REGIONS[index].size ? REGIONS[index].size : 1000, 0)) {}
        memplan_end_frame(map);
    }
    OK(memplan_moment("full"));
    OK(memplan_verify_map(map));
    OK(memplan_report(map, count_bytes, &written));
    OK(memplan_capture_write(map, count_bytes, &written));
    OK(memplan_destroy(map));
    CHECK(written > 0 && calls == before);

    FILE *file = tmpfile();
    CHECK(file && calls > before && fclose(file) == 0);
    return 0;
}
