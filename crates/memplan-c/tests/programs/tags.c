// Tags, over a heap's malloc and over the real one. It must print nothing.

#include <errno.h>
#include <memplan_malloc.h>
#include <pthread.h>

#include "support.h"

static memplan_tag *new_tag(memplan_tag_spec spec) {
    return memplan_tag_create(&spec, malloc(memplan_tag_bytes_needed()), memplan_tag_bytes_needed());
}

static memplan_figures figures_of(memplan_tag *tag) {
    memplan_figures figures;
    OK(memplan_tag_get_figures(tag, &figures));
    return figures;
}

static memplan_fault last;
static int faults;

static void keep_fault(void *user, const memplan_fault *fault) {
    (void)user, faults++, last = *fault;
    CHECK(!strcmp(fault->region, "audio") && strstr(fault->message, "tags.c:"));
}

static void *churn(void *tag) {
    memplan_tag_scope scope;
    void *volatile block = NULL;
    OK(memplan_tag_enter(tag, &scope));
    for (int round = 0; round < 2000; round++) free(block), block = malloc(100);
    OK(memplan_tag_leave(&scope));
    return block;
}

int main(void) {
    memplan_map *map = new_map();
    memplan_region *heap = memplan_find(map, "scripts"), *stack = memplan_find(map, "menus");
    void *early = memplan_malloc(heap, 10), *block, *inner, *samples;
    memplan_tag *physics = new_tag((memplan_tag_spec){.name = "physics"});
    memplan_tag *audio = new_tag((memplan_tag_spec){.name = "audio", .budget = 1000, .soft_budget = 500});
    memplan_tag_scope outer, scope, never = {{0}};
    pthread_t threads[3];
    char report[8 * KIB];

    // A budget that has had no request is not said to be unenforced.
    OK(memplan_tag_enter(audio, &scope));
    OK(memplan_tag_leave(&scope));

    // The innermost tag pays, and keeps paying wherever the block is resized or freed.
    OK(memplan_tag_enter(physics, &outer));
    block = memplan_malloc(heap, 100);
    OK(memplan_tag_enter(audio, &scope));
    inner = memplan_calloc(heap, 2, 20);
    block = memplan_realloc(heap, block, 3000);
    early = memplan_realloc(heap, early, 2000);
    OK(memplan_free(stack, memplan_malloc(stack, 2000)));
    OK(memplan_tag_leave(&outer));
    OK(memplan_tag_leave(&scope));
    CHECK(memplan_malloc(heap, 777));
    CHECK(block && early && figures_of(physics).used == 3000 && figures_of(audio).used == 40);
    OK(memplan_free(heap, early));
    OK(memplan_free(heap, block));
    CHECK(figures_of(physics).used == 0 && figures_of(physics).peak == 3000 && figures_of(physics).budget == UINT64_MAX);

    // Budgets are exact.
    memplan_set_fault_handler(keep_fault, NULL);
    OK(memplan_tag_enter(audio, &scope));
    CHECK((samples = memplan_malloc(heap, 960)));
    OK(memplan_tag_leave(&scope));
    CHECK(faults == 1 && last.problem == MEMPLAN_PROBLEM_SOFT_BUDGET && last.budget == 500);
    errno = 0;
    GIVES_NULL(memplan_realloc(heap, inner, 41), MEMPLAN_FULL, "tag `audio` is full");
    CHECK(errno == ENOMEM && figures_of(audio).failures == 1 && usage_of(heap).failures == 0);
    OK(memplan_free(heap, samples));
    OK(memplan_free(heap, inner));

    // A request that the heap refuses is not charged.
    memplan_set_fault_handler(ignore_fault, NULL);
    OK(memplan_tag_enter(physics, &scope));
    GIVES_NULL(memplan_malloc(heap, 100 * KIB), MEMPLAN_FULL, "region `scripts` is full");
    GIVES_NULL(memplan_calloc(heap, SIZE_MAX, 2), MEMPLAN_FULL, "is full");
    OK(memplan_tag_leave(&scope));
    CHECK(figures_of(physics).used == 0 && figures_of(physics).peak == 3000);

    memplan_end_frame(map);
    memplan_report_to_buffer(map, report, sizeof report);
    CHECK(strstr(report, "physics") && strstr(strstr(report, "untagged"), "777") && !strstr(report, "enforces"));

    FAILS(memplan_tag_leave(&scope), MEMPLAN_STALE, "has been left");
    FAILS(memplan_tag_leave(&never), MEMPLAN_STALE, "never entered");
    FAILS(memplan_tag_enter(NULL, &scope), MEMPLAN_BAD_ARGUMENT, "`tag` is null");
    GIVES_NULL(new_tag((memplan_tag_spec){.name = "audio"}), MEMPLAN_IN_USE, "already");
    GIVES_NULL(memplan_tag_create(&(memplan_tag_spec){.name = "x"}, report, 8), MEMPLAN_BAD_PLAN, "has 8 B");
    for (int made = 2; made <= MEMPLAN_MAX_TAGS; made++) {
        sprintf(report, "tag %d", made);
        CHECK(!new_tag((memplan_tag_spec){.name = report}) == (made == MEMPLAN_MAX_TAGS));
    }
    FAILED(MEMPLAN_UNSUPPORTED, "at most 64 tags");

    // The real malloc, on threads, whose blocks another frees.
    OK(memplan_bind_malloc(memplan_find(map, "libraries")));
    for (size_t at = 0; at < COUNT(threads); at++) CHECK(!pthread_create(&threads[at], NULL, churn, physics));
    for (size_t at = 0; at < COUNT(threads); at++) {
        CHECK(!pthread_join(threads[at], &block));
        if (at > 0) free(block);
    }
    CHECK(figures_of(physics).used == 100);
    memplan_set_fault_handler(keep_fault, NULL);
    OK(memplan_tag_enter(audio, &scope));
    void *volatile refused = malloc(1001);
    CHECK(!refused && last.problem == MEMPLAN_PROBLEM_FULL && last.requested == 1001);
    OK(memplan_tag_leave(&scope));
    return 0;
}
