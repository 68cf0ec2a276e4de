// The offset allocators.

#include "support.h"

static memplan_figures figures_of(memplan_offsets *offsets) {
    memplan_figures figures;
    OK(memplan_offsets_get_figures(offsets, &figures));
    return figures;
}

static memplan_span place(memplan_offsets *offsets, uint64_t size, uint64_t align) {
    memplan_span span;
    OK(memplan_offsets_alloc(offsets, size, align, &span));
    return span;
}

static memplan_offsets *at_fault;
static int faults;

static void count_fault(void *user, const memplan_fault *fault) {
    (void)user, faults++;
    CHECK(fault->problem == MEMPLAN_PROBLEM_FULL && strstr(fault->file, "offsets.c"));
    CHECK(figures_of(at_fault).budget == fault->budget);
    FAILS(memplan_offsets_reset(at_fault), MEMPLAN_IN_USE, "a callback");
}

static bool append(void *buffer, const char *text, size_t size) {
    return strncat(buffer, text, size);
}

static void a_heap(void) {
    const uint64_t budget = (uint64_t)6 << 30;
    memplan_offsets *heap = at_fault = memplan_offsets_create("meshes", MEMPLAN_OFFSET_HEAP, budget);
    memplan_offsets *other = memplan_offsets_create("other", MEMPLAN_OFFSET_HEAP, KIB);
    memplan_span rock = place(heap, 90, 4), tree = place(heap, 720, 20), span, empty = {0};
    char leaks[KIB] = "";
    uint64_t largest;

    OK(memplan_offsets_reserve(heap, 100));
    CHECK(rock.offset == 0 && tree.offset == 100 && figures_of(heap).used == 810);
    FAILS(memplan_offsets_alloc(heap, budget, 0, &span), MEMPLAN_FULL, "region `meshes` is full: ");
    CHECK(span.size == 0 && faults == 1 && figures_of(heap).failures == 1 && !strstr(memplan_last_error(), ".rs"));
    FAILS(memplan_offsets_free(other, rock), MEMPLAN_STALE, "another region");
    OK(memplan_offsets_free(heap, rock));
    FAILS(memplan_offsets_free(heap, rock), MEMPLAN_STALE, "freed already");
    span = tree, span.opaque = 1;
    FAILS(memplan_offsets_free(heap, span), MEMPLAN_STALE, "another region");
    OK(memplan_offsets_free(heap, empty));
    if (memplan_is_checked()) {
        OK(memplan_offsets_leaks(heap, append, leaks));
        CHECK(strstr(leaks, "720 B") && strstr(leaks, "offsets.c:"));
    }
    OK(memplan_offsets_free(heap, tree));
    OK(memplan_offsets_largest_free(heap, &largest));
    CHECK(largest == budget && place(heap, budget, 0).size == budget);

    FAILS(memplan_offsets_reset(heap), MEMPLAN_WRONG_KIND, "`meshes` is an offset heap");
    FAILS(memplan_offsets_reserve(heap, SIZE_MAX), MEMPLAN_BAD_ARGUMENT, "that many");
    FAILS(memplan_offsets_alloc(heap, 1, 1, NULL), MEMPLAN_BAD_ARGUMENT, "`span` is null");
    memplan_offsets_destroy(heap);
    memplan_offsets_destroy(other);
}

static void a_stack(void) {
    memplan_offsets *stack = memplan_offsets_create("level", MEMPLAN_OFFSET_STACK, KIB);
    memplan_offset_mark low, high, later, zeros = {{0}};
    memplan_span span;

    place(stack, 10, 1);
    OK(memplan_offsets_mark(stack, &low));
    OK(memplan_offsets_mark_high(stack, &high));
    CHECK(place(stack, 24, 12).offset == 12);
    OK(memplan_offsets_mark(stack, &later));
    OK(memplan_offsets_alloc_high(stack, 100, 256, &span));
    CHECK(span.offset == 768 && figures_of(stack).used == 36 + 256);
    OK(memplan_offsets_rewind(stack, high));
    CHECK(figures_of(stack).used == 36);
    OK(memplan_offsets_rewind(stack, low));
    CHECK(figures_of(stack).used == 10 && figures_of(stack).peak == 36 + 256);
    FAILS(memplan_offsets_rewind(stack, later), MEMPLAN_STALE, "stale");
    CHECK(memplan_offsets_rewind(stack, zeros) == MEMPLAN_STALE);
    OK(memplan_offsets_reset(stack));
    FAILS(memplan_offsets_rewind(stack, low), MEMPLAN_STALE, "stale");
    FAILS(memplan_offsets_free(stack, span), MEMPLAN_WRONG_KIND, "needs an offset heap");
    memplan_offsets_destroy(stack);
}

static void a_ring(void) {
    memplan_offsets *ring = at_fault = memplan_offsets_create("uniforms", MEMPLAN_OFFSET_RING, KIB);
    memplan_span span;
    uint64_t oldest;

    FAILS(memplan_offsets_oldest_frame(ring, &oldest), MEMPLAN_NOT_FOUND, "no frame");
    for (uint64_t frame = 7; frame < 9; frame++) {
        place(ring, 400, 16);
        OK(memplan_offsets_end_frame(ring, frame));
    }
    FAILS(memplan_offsets_alloc(ring, 400, 16, &span), MEMPLAN_IN_USE, "oldest frame");
    OK(memplan_offsets_oldest_frame(ring, &oldest));
    CHECK(oldest == 7 && faults == 1 && figures_of(ring).failures == 0);
    OK(memplan_offsets_reclaim(ring, oldest));
    CHECK(place(ring, 400, 16).offset == 0);
    FAILS(memplan_offsets_alloc(ring, 2 * KIB, 16, &span), MEMPLAN_FULL, "`uniforms`");
    CHECK(faults == 2);
    memplan_offsets_destroy(ring);
}

int main(void) {
    char report[4 * KIB];
    memplan_set_fault_handler(count_fault, NULL);
    a_heap();
    a_stack();
    a_ring();
    GIVES_NULL(memplan_offsets_create("x", 0, KIB), MEMPLAN_BAD_ARGUMENT, "no kind");
    GIVES_NULL(memplan_offsets_create(NULL, MEMPLAN_OFFSET_RING, KIB), MEMPLAN_BAD_ARGUMENT, "`name` is null");
    memplan_offsets_destroy(NULL);
    memplan_report_to_buffer(new_map(), report, sizeof report);
    CHECK(strstr(report, "gpu-heap") && strstr(report, "gpu-stack") && strstr(report, "gpu-ring"));
    return 0;
}
