// One small game over several kinds of memory, for measuring what each adds.
//
// -DMAP gives it a map with an arena and a heap. -DMESSAGES also prints its faults, and -DBOUND
// reaches the heap through `malloc`. -DNEWLIB has newlib's own `malloc`. Otherwise it has arrays.

#include <stdint.h>
#include <stdlib.h>

#include "board.h"

#define FRAME_BYTES 1024
#define HEAP_BYTES 7168

#ifdef MAP
#ifdef BOUND
#include <memplan_malloc.h>
#define HEAP_KIND MEMPLAN_SHARED_HEAP
#define grow realloc
#define release free
#else
#include <memplan.h>
#define HEAP_KIND MEMPLAN_HEAP
#define grow(block, size) memplan_realloc(heap, block, size)
#define release(block) memplan_free(heap, block)
#endif

static const memplan_spec regions[] = {
    {.name = "frame", .kind = MEMPLAN_ARENA, .budget = FRAME_BYTES},
    {.name = "heap", .kind = HEAP_KIND, .budget = HEAP_BYTES, .flags = MEMPLAN_MALLOC_ONLY},
};
static const memplan_plan plan = {.name = "game", .total = FRAME_BYTES + HEAP_BYTES, .regions = regions, .count = 2};

// With any fewer, the map is refused.
#define CONTROL_BYTES 480
static _Alignas(16) char memory[FRAME_BYTES + HEAP_BYTES + CONTROL_BYTES];

#define scratch(size) (memplan_reset(frame), memplan_alloc(frame, size, 0))

#ifdef MESSAGES
static void print_fault(void *user, const memplan_fault *fault) {
    (void)user;
    serial_print(fault->message);
}
#endif
#else
static uint32_t frame[FRAME_BYTES / 4], heap[HEAP_BYTES / 4];
#define scratch(size) frame

#ifdef NEWLIB
#define grow realloc
#define release free

void *_sbrk(ptrdiff_t more) {
    static size_t used;
    if (used + (size_t)more > sizeof heap) return (void *)-1;
    used += (size_t)more;
    return (char *)heap + used - more;
}
#else
#define grow(block, size) heap
#define release(block) (void)(block)
#endif
#endif

int main(void) {
#ifdef MAP
    memplan_map *map = memplan_create(&plan, memory, sizeof memory);
    memplan_region *frame = memplan_find(map, "frame"), *heap = memplan_find(map, "heap");
#endif
#ifdef BOUND
    memplan_bind_malloc(heap);
#endif
#ifdef MESSAGES
    memplan_set_fault_handler(print_fault, NULL);
#endif
    static const volatile uint32_t frames = 60;
    uint32_t *scores = NULL, total = 0;
    for (uint32_t now = 0; now < frames; now++) {
        uint32_t *squares = scratch((now + 1) * sizeof *squares);
        scores = grow(scores, (now + 1) * sizeof *scores);
        if (!squares || !scores) return 1;
        for (uint32_t at = 0; at <= now; at++) squares[at] = at * at;
        scores[now] = squares[now / 2];
    }
    for (uint32_t now = 0; now < frames; now++) total += scores[now];
    release(scores);
    return total == 17110 ? 0 : 2;
}
