// Uses a bound malloc as its first argument says, in a heap that is for malloc only if there is a
// second. It writes a capture.

#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <memplan_malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define THREADS 4

static memplan_map *map;
static __thread void *volatile last;
static int is_done;

__attribute__((noinline)) static void *engine_malloc(size_t size) {
    return last = malloc(size);
}

static void family(void) {
    void *spike = engine_malloc(900000), *aligned; // spike
    last = realloc(engine_malloc(10), 70000); // resized
    last = calloc(3, 11); // zeroed
    last = aligned_alloc(256, 512); // aligned
    CHECK(posix_memalign(&aligned, 64, 100) == 0); // posix
    free(spike);

    // An arena's records must not come out of the bound heap.
    size_t used = usage_of(memplan_find(map, "libraries")).used;
    for (int count = 0; count < 100; count++) CHECK(memplan_alloc(memplan_find(map, "frame"), 1, 1));
    CHECK(usage_of(memplan_find(map, "libraries")).used == used);
}

static void refusal(void) {
    CHECK(engine_malloc(3000000)); // hoard
    CHECK(!engine_malloc(2000000)); // too much
    CHECK(errno == ENOMEM);
}

// Most of these blocks come from the thread's cache, and go back to it.
static void *work(void *unused) {
    errno = EDOM;
    for (int round = 0; round < 500; round++) {
        void *brief = engine_malloc(40); // brief
        CHECK(engine_malloc(24)); // worker
        free(brief);
    }
    CHECK(errno == EDOM);
    return unused;
}

static void threads(void) {
    pthread_t workers[THREADS];
    for (int index = 0; index < THREADS; index++) {
        CHECK(pthread_create(&workers[index], NULL, work, NULL) == 0);
    }
    for (int index = 0; index < THREADS; index++) CHECK(pthread_join(workers[index], NULL) == 0);
}

static void *churn(void *unused) {
    while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED)) free(engine_malloc(48));
    return unused;
}

static void forks(void) {
    pthread_t other;
    CHECK(engine_malloc(700)); // before the fork
    CHECK(pthread_create(&other, NULL, churn, NULL) == 0);
    for (int left = 30; left > 0; left--) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            CHECK(engine_malloc(900)); // in the child
            FILE *file = left == 1 ? fopen("child.json", "w") : NULL;
            if (file) OK(memplan_capture_write(map, memplan_write_stream, file));
            _exit(file ? fclose(file) : 0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    __atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
    CHECK(pthread_join(other, NULL) == 0);
}

static void plugins(void) {
    const char *builds[] = {"first.so", "second.so"};
    for (size_t index = 0; index < COUNT(builds); index++) {
        void (*start)(void);
        CHECK(rename(builds[index], "plugin.so") == 0);
        void *plugin = dlopen("./plugin.so", RTLD_NOW);
        CHECK(plugin);
        *(void **)&start = dlsym(plugin, "start");
        start();
        CHECK(dlclose(plugin) == 0);
    }
}

int main(int count, char **arguments) {
    static char buffer[96 * 1024 * KIB];
    const memplan_spec regions[] = {
        {.name = "frame", .kind = MEMPLAN_ARENA, .budget = 4 * KIB},
        {.name = "libraries", .kind = MEMPLAN_SHARED_HEAP, .budget = 4096 * KIB,
         .flags = count > 2 ? MEMPLAN_MALLOC_ONLY : 0},
    };
    const memplan_plan plan = {.name = "game", .total = 8192 * KIB, .regions = regions, .count = 2};
    map = memplan_create(&plan, buffer, sizeof buffer);
    OK(memplan_capture_start(map, "game", "capture.json", NULL, 0));
    OK(memplan_bind_malloc(memplan_find(map, "libraries")));

    if (!strcmp(arguments[1], "family")) family();
    if (!strcmp(arguments[1], "refusal")) refusal();
    if (!strcmp(arguments[1], "threads")) threads();
    if (!strcmp(arguments[1], "forks")) forks();
    if (!strcmp(arguments[1], "plugins")) plugins();

    OK(memplan_capture_finish(map));
    return 0;
}
