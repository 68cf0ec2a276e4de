// A game loop in C: an arena for each frame, a pool of sparks, and the report at the end.

#include <memplan.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int frames_left;
} spark;

static const memplan_spec regions[] = {
    {.name = "frame", .kind = MEMPLAN_ARENA, .budget = 4096},
    {.name = "sparks", .kind = MEMPLAN_POOL, .budget = 32, .size = sizeof(spark),
     .align = MEMPLAN_ALIGN_OF(spark)},
};
static const memplan_plan plan = {.name = "game", .total = 8192, .regions = regions, .count = 2};

int main(void) {
    size_t size = memplan_bytes_needed(&plan);
    void *buffer = malloc(size);
    memplan_map *map = memplan_create(&plan, buffer, size);
    if (!map) {
        fprintf(stderr, "%s\n", memplan_last_error());
        return 1;
    }
    memplan_region *frame = memplan_find(map, "frame");
    memplan_region *sparks = memplan_find(map, "sparks");

    for (int number = 0; number < 60; number++) {
        spark *each = memplan_insert(sparks, NULL);
        if (each) each->frames_left = 20;

        memplan_handle handle = 0;
        while ((each = memplan_next(sparks, &handle))) {
            char *label = memplan_alloc(frame, 16, 1);
            if (label) snprintf(label, 16, "%d", each->frames_left);
            if (--each->frames_left == 0) memplan_remove(sparks, handle);
        }
        memplan_reset(frame);
        memplan_end_frame(map);
    }

    memplan_report(map, memplan_write_stream, stdout);
    memplan_destroy(map);
    free(buffer);
    return 0;
}
