// The real malloc, replaced at link time and bound to a heap of the map.

#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <memplan_malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static memplan_region *heap;
static int faults;

// Out of the compiler's sight, which would warn of it.
static volatile size_t huge = SIZE_MAX / 2 + 2;

static size_t used(void) {
    return usage_of(heap).used;
}

static void allocate_briefly(void) {
    void *volatile block = malloc(100);
    CHECK(block);
    free(block);
}

static void on_fault(void *user, const memplan_fault *fault) {
    void *volatile beyond_the_budget = malloc(4096 * KIB);
    CHECK(!user && beyond_the_budget && strcmp(fault->region, "libraries") == 0);
    free(beyond_the_budget);
    faults++;
}

static void earlier_blocks_stay_good(char *to_free, char *to_grow) {
    CHECK(malloc_usable_size(to_grow) >= sizeof "early");
    free(to_free);
    to_grow = realloc(to_grow, 1008);
    CHECK(strcmp(to_grow, "early") == 0 && used() == 1024);
    free(to_grow);
}

static void the_loader_keeps_its_error(char *early) {
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
    CHECK(malloc_usable_size(early) > 0);
    free(realloc(early, 1008));
    CHECK(dlerror());
}

static void libraries_land_in_the_heap(void) {
    char *text;
    CHECK(asprintf(&text, "%5000d", 1) == 5000 && used() > 5000);
    CHECK(malloc_usable_size(text) >= 5001 && malloc_usable_size(NULL) == 0);
    free(text);
    CHECK(used() == 0);
}

static void aligned_forms_work(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *blocks[] = {memalign(48, 10), aligned_alloc(256, 512), valloc(1), pvalloc(1), NULL};
    CHECK(posix_memalign(&blocks[4], 8192, 10) == 0 && is_aligned(blocks[4], 8192));
    CHECK(is_aligned(blocks[0], 64) && is_aligned(blocks[1], 256) && is_aligned(blocks[2], page));
    CHECK(malloc_usable_size(blocks[3]) == page && used() > 8192);
    CHECK(posix_memalign(&blocks[4], 24, 1) == EINVAL && posix_memalign(&blocks[4], 2, 1) == EINVAL);
    CHECK(posix_memalign(&blocks[4], 64, huge) == ENOMEM);
    for (size_t index = 0; index < COUNT(blocks); index++) {
        void *grown = reallocarray(memset(blocks[index], 3, 1), 100, 100);
        CHECK(grown && is_all(grown, 3, 1));
        free(grown);
    }
    CHECK(used() == 0);
}

static void the_budget_holds(void) {
    int before = faults;
    char *volatile kept = strdup("kept");
    errno = 0;
    CHECK(!malloc(513 * KIB) && errno == ENOMEM);
    CHECK(!calloc(huge, 2) && !reallocarray(kept, huge, 2) && !realloc(kept, 513 * KIB));
    CHECK(faults == before + 4 && strcmp(kept, "kept") == 0);
    free(kept);
}

static void *churn(void *stop) {
    unsigned char *blocks[32] = {0};
    int mark = (int)((uintptr_t)blocks >> 20 & 0xFF);
    for (size_t step = 0; !__atomic_load_n((bool *)stop, __ATOMIC_RELAXED); step++) {
        unsigned char **slot = &blocks[step * 7 % COUNT(blocks)];
        CHECK(!*slot || is_all(*slot, mark, 24));
        *slot = memset(realloc(*slot, 24 + step % 300), mark, 24);
    }
    for (size_t index = 0; index < COUNT(blocks); index++) free(blocks[index]);
    return NULL;
}

static void forks_while_threads_allocate(void) {
    bool stop = false;
    pthread_t threads[2];
    for (size_t index = 0; index < COUNT(threads); index++) {
        CHECK(pthread_create(&threads[index], NULL, churn, &stop) == 0);
    }
    for (int count = 0; count < 50; count++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            allocate_briefly();
            _exit(memplan_verify(heap));
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (size_t index = 0; index < COUNT(threads); index++) pthread_join(threads[index], NULL);
}

static ssize_t write_slowly(void *has_begun, const char *text, size_t size) {
    __atomic_store_n((bool *)has_begun, text != NULL, __ATOMIC_RELAXED);
    usleep(200 * 1000);
    allocate_briefly();
    return (ssize_t)size;
}

static void *flush_all(void *unused) {
    CHECK(fflush(NULL) == 0);
    return unused;
}

// The flush holds the list of streams, which the fork needs too.
static void forks_while_a_flush_allocates(void) {
    bool has_begun = false;
    int status;
    pthread_t thread;
    FILE *stream = fopencookie(&has_begun, "w", (cookie_io_functions_t){.write = write_slowly});
    CHECK(stream && fputc('x', stream) == 'x');
    CHECK(pthread_create(&thread, NULL, flush_all, NULL) == 0);
    while (!__atomic_load_n(&has_begun, __ATOMIC_RELAXED)) usleep(1000);
    pid_t child = fork();
    if (child == 0) _exit(fclose(stream));
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(pthread_join(thread, NULL) == 0 && fclose(stream) == 0);
}

// A child that deadlocks must not outlive the test.
static void start_child(void) {
    alarm(120);
    allocate_briefly();
}

int main(void) {
    char *to_free = strdup("early"), *to_grow = strdup("early"), *spare = strdup("early");
    memplan_map *map = new_map();
    heap = memplan_find(map, "libraries");
    alarm(240);
    // These come first, so they run while the heap is held for the fork.
    CHECK(pthread_atfork(allocate_briefly, allocate_briefly, start_child) == 0);
    memplan_set_fault_handler(on_fault, NULL);
    OK(memplan_bind_malloc(heap));
    FAILS(memplan_bind_malloc(heap), MEMPLAN_IN_USE, "already");

    earlier_blocks_stay_good(to_free, to_grow);
    libraries_land_in_the_heap();
    aligned_forms_work();
    the_budget_holds();
    the_loader_keeps_its_error(spare);
    forks_while_threads_allocate();
    forks_while_a_flush_allocates();
    OK(memplan_verify_map(map));
    FAILS(memplan_destroy(map), MEMPLAN_IN_USE, "`libraries`");
    return 0;
}
