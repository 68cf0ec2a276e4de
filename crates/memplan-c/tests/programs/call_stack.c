// The call stack's budget, sampled and painted.

#define _GNU_SOURCE
#include <pthread.h>

#include "support.h"

static int faults;

static void count_fault(void *user, const memplan_fault *fault) {
    (void)user, faults++;
    CHECK(fault->problem == MEMPLAN_PROBLEM_TOO_DEEP && !fault->is_fatal && fault->requested > fault->budget);
    CHECK(!strstr(fault->message, ".rs") && (!fault->file || strstr(fault->file, "call_stack.c")));
}

static memplan_figures figures(void) {
    memplan_figures figures;
    OK(memplan_call_stack_get_figures(&figures));
    return figures;
}

static memplan_status descend(int kib, bool checks) {
    volatile char frame[KIB];
    for (size_t at = 0; at < sizeof frame; at++) frame[at] = 1;
    memplan_status status = kib > 1 ? descend(kib - 1, checks) : checks ? memplan_call_stack_check() : MEMPLAN_OK;
    return frame[0] ? status : MEMPLAN_CORRUPT;
}

static void *elsewhere(void *unused) {
    OK(descend(100, true));
    FAILS(memplan_call_stack_end(), MEMPLAN_NOT_FOUND, "this thread");
    return unused;
}

static char own_stack[512 * KIB];

static void *painted(void *map) {
    pthread_attr_t attributes;
    void *low;
    size_t size;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) && !pthread_attr_getstack(&attributes, &low, &size));
    OK(memplan_call_stack_paint(low, (char *)low + size, 128 * KIB));
    OK(descend(50, false));
    OK(memplan_call_stack_check());
    CHECK(figures().peak >= 50 * KIB && faults == 1);
    // The calls have returned by the time that the frame ends.
    OK(descend(200, false));
    memplan_end_frame(map);
    CHECK(figures().peak >= 200 * KIB && faults == 2);
    OK(memplan_call_stack_end());
    pthread_attr_destroy(&attributes);
    return NULL;
}

int main(void) {
    memplan_map *map = new_map();
    memplan_figures none;
    pthread_attr_t attributes;
    pthread_t thread;
    char report[4 * KIB];

    memplan_set_fault_handler(count_fault, NULL);
    OK(descend(100, true));
    FAILS(memplan_call_stack_get_figures(&none), MEMPLAN_NOT_FOUND, "no budget");

    OK(memplan_call_stack_sample(64 * KIB));
    FAILS(memplan_call_stack_sample(KIB), MEMPLAN_IN_USE, "already");
    OK(descend(20, true));
    CHECK(figures().peak >= 18 * KIB && figures().budget == 64 * KIB && faults == 0);
    CHECK(!pthread_create(&thread, NULL, elsewhere, NULL) && !pthread_join(thread, NULL));
    FAILS(descend(100, true), MEMPLAN_FULL, "its budget is 65,536 B");
    memplan_end_frame(map);
    CHECK(faults == 1 && figures().failures == 1);
    memplan_report_to_buffer(map, report, sizeof report);
    CHECK(strstr(report, "call stack"));
    OK(memplan_call_stack_end());

    FAILS(memplan_call_stack_paint(own_stack + 1, own_stack, KIB), MEMPLAN_BAD_ARGUMENT, "below");
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, own_stack, sizeof own_stack));
    CHECK(!pthread_create(&thread, &attributes, painted, map) && !pthread_join(thread, NULL));
    return 0;
}
