/* A threaded game for the gate. Its argument names a regression to plant in it, or is `racing`,
 * which makes its jobs large enough for their order to matter. */
#include "common.h"
#include <sys/mman.h>

enum { WORKERS = 4, FRAMES = 200, JOBS = 10 };

static const char *change;
static pthread_barrier_t turn;
static int next_job, last_job, is_over;
static void *results[JOBS];
static char statics[32 << 20];

static int is(const char *name) { return strcmp(change, name) == 0; }

/* Five allocations, of which the main thread frees one. */
static void *job(unsigned seed) {
    int largest = is("racing") ? 200 << 10 : 1 << 10;
    void *scratch[4];
    for (int i = 0; i < 4; i++) scratch[i] = malloc(16 + rand_r(&seed) % largest);
    for (int i = 0; i < 200 && is("churn"); i++) free(malloc(32)); /* more allocations */
    sched_yield();
    for (int i = 0; i < 4; i++) free(scratch[i]);
    return malloc(16 + rand_r(&seed) % largest);
}

static void *work(void *unused) {
    for (;;) {
        pthread_barrier_wait(&turn);
        if (is_over) return unused;
        for (int at; (at = __atomic_fetch_add(&next_job, 1, __ATOMIC_RELAXED)) < last_job;)
            results[at % JOBS] = job(at);
        pthread_barrier_wait(&turn);
    }
}

static void load(void) {
    if (!is("racing")) free(malloc(8 << 20));
    for (int i = 0; i < 3000; i++) malloc(100);
    if (is("large") && !malloc(48 << 20)) exit(1);
    if (is("statics")) memset(statics, 1, sizeof statics);
    if (is("own_allocator"))
        memset(mmap(0, 48 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 48 << 20);
}

int main(int argc, char **argv) {
    change = argc > 1 ? argv[1] : "";
    pthread_t workers[WORKERS];
    pthread_barrier_init(&turn, 0, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++) pthread_create(workers + i, 0, work, 0);
    load();
    for (int frame = 0; frame < (is("short") ? 3 : FRAMES); frame++) {
        next_job = frame * JOBS, last_job = next_job + JOBS;
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        for (int i = 0; i < JOBS; i++) free(results[i]);
        if (is("leak")) malloc(4096); /* a leak under the spike */
        if (is("abort") && frame == 150) abort();
        usleep(is("slow") ? 3000 : 300);
    }
    is_over = 1;
    pthread_barrier_wait(&turn);
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], 0);
    return is("status") ? 3 : 0;
}
