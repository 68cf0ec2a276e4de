// Usage: refused [handler]. A refusal is no cancellation point, and a forked child survives one.

#define _GNU_SOURCE

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static memplan_region *heap;
static bool stop;

static bool is_refused(void) {
    return !memplan_malloc(heap, 1024 * KIB) && errno == ENOMEM;
}

static void test_for_cancellation(void *user, const memplan_fault *fault) {
    (void)user, (void)fault;
    pthread_testcancel();
}

static void *ask_while_cancelled(void *was_refused) {
    pthread_cancel(pthread_self());
    *(bool *)was_refused = is_refused();
    pthread_testcancel();
    return NULL;
}

static void *ask_until_stopped(void *unused) {
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) CHECK(is_refused());
    return unused;
}

int main(int count, char **arguments) {
    memplan_map *map = new_map();
    pthread_t thread;
    bool was_refused = false;
    void *ending;
    (void)arguments;
    heap = memplan_find(map, "libraries");
    OK(memplan_capture_start(map, "game", "game.json", NULL, 0));
    if (count > 1) memplan_set_fault_handler(test_for_cancellation, NULL);

    CHECK(pthread_create(&thread, NULL, ask_while_cancelled, &was_refused) == 0);
    CHECK(pthread_join(thread, &ending) == 0 && was_refused && ending == PTHREAD_CANCELED);

    CHECK(pthread_create(&thread, NULL, ask_until_stopped, NULL) == 0);
    for (int round = 0; round < 100; round++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(!is_refused() || memplan_moment("in the child") != MEMPLAN_OK);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    CHECK(pthread_join(thread, NULL) == 0);
    OK(memplan_destroy(map));
    return 0;
}
