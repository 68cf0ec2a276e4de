// Usage: play KIND THREADS BLOCKS STEPS
//
// Plays a pattern on malloc, and prints the nanoseconds of its faster round. It is the twin of
// bin/global-heap/play.rs, which has the reasons. With BIND_MALLOC, malloc is a memplan heap's.

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef BIND_MALLOC
#include <memplan_malloc.h>

static void choose_malloc(void) {
    static const memplan_spec heap = {.name = "heap", .kind = MEMPLAN_SHARED_HEAP, .budget = 256 << 20};
    static const memplan_plan plan = {.name = "play", .total = 256 << 20, .regions = &heap, .count = 1};
    size_t size = memplan_bytes_needed(&plan);
    memplan_map *map = memplan_create(&plan, malloc(size), size);
    if (memplan_bind_malloc(memplan_find(map, "heap")) != MEMPLAN_OK) abort();
}
#else
static void choose_malloc(void) {}
#endif

enum kind { REPLACE, INHERIT, BATCH, PASS };
enum { SIZE_BITS = 12, GENERATIONS = 8, PARCEL = 256, SPARE_PARCELS = 4, MOST_THREADS = 16 };

// Each has its cache lines to itself.
typedef struct {
    _Alignas(128) pthread_t thread;
    size_t number;
    uint64_t random, start, end;
    char **held;
} worker;

static enum kind kind;
static size_t threads, blocks, steps;
static uint16_t sizes[1 << SIZE_BITS];
static pthread_barrier_t everyone;
static char **ring;
static struct { _Alignas(128) atomic_size_t count; } filled, emptied;

static uint16_t *spread(uint16_t *next, size_t count, size_t least, size_t most) {
    for (size_t index = 0; index < count; index++) *next++ = least + (most - least) * index / (count - 1);
    return next;
}

static inline uint64_t next(uint64_t *random) {
    *random = *random * 6364136223846793005u + 1;
    return *random >> 32;
}

static inline char *new_block(uint64_t *random) {
    char *block = malloc(sizes[next(random) >> (32 - SIZE_BITS)]);
    if (!block) abort();
    *block = 1;
    return block;
}

static void make(worker *self, char **held, size_t count) {
    uint64_t random = self->random;
    for (size_t index = 0; index < count; index++) held[index] = new_block(&random);
    self->random = random;
}

static void free_all(char **held, size_t count) {
    for (size_t index = 0; index < count; index++) free(held[index]);
}

static void replace(worker *self, size_t count) {
    uint64_t random = self->random, len = blocks;
    char **held = self->held;
    while (count--) {
        char **victim = &held[next(&random) * len >> 32];
        free(*victim);
        *victim = new_block(&random);
    }
    self->random = random;
}

static void *heir(void *self) {
    replace(self, steps / threads / GENERATIONS);
    return NULL;
}

static pthread_t spawn(void *(*work)(void *), worker *self) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, self)) abort();
    return thread;
}

static void wait_for(atomic_size_t *counter, size_t count) {
    while (atomic_load_explicit(counter, memory_order_acquire) < count) sched_yield();
}

static void pass(worker *self) {
    size_t parcels = steps / PARCEL, behind = blocks / PARCEL, len = behind + SPARE_PARCELS;
    for (size_t done = 1; done <= parcels; done++) {
        char **parcel = &ring[done % len * PARCEL];
        if (self->number == 0) {
            wait_for(&emptied.count, done > len ? done - len : 0);
            make(self, parcel, PARCEL);
            atomic_store_explicit(&filled.count, done, memory_order_release);
        } else {
            wait_for(&filled.count, done + behind < parcels ? done + behind : parcels);
            free_all(parcel, PARCEL);
            atomic_store_explicit(&emptied.count, done, memory_order_release);
        }
    }
}

static void take_steps(worker *self) {
    switch (kind) {
    case REPLACE:
        replace(self, steps / threads);
        break;
    case INHERIT:
        for (int turn = 0; turn < GENERATIONS; turn++) pthread_join(spawn(heir, self), NULL);
        break;
    case BATCH:
        for (size_t batch = 0; batch < steps / threads / blocks; batch++) {
            make(self, self->held, blocks);
            free_all(self->held, blocks);
        }
        break;
    case PASS:
        pass(self);
        break;
    }
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void *work(void *argument) {
    worker *self = argument;
    size_t beforehand = kind == REPLACE || kind == INHERIT ? blocks : 0;
    self->held = malloc(blocks * sizeof(char *));
    make(self, self->held, beforehand);
    pthread_barrier_wait(&everyone);
    self->start = now();
    take_steps(self);
    self->end = now();
    pthread_barrier_wait(&everyone);
    free_all(self->held, beforehand);
    free(self->held);
    return NULL;
}

// The time from the first thread's start to the last one's end.
static uint64_t play(void) {
    worker workers[MOST_THREADS];
    uint64_t start = UINT64_MAX, end = 0;
    filled.count = emptied.count = 0;
    for (size_t number = 0; number < threads; number++) {
        workers[number] = (worker){.number = number, .random = number};
        workers[number].thread = spawn(work, &workers[number]);
    }
    for (worker *each = workers; each < workers + threads; each++) {
        pthread_join(each->thread, NULL);
        if (each->start < start) start = each->start;
        if (each->end > end) end = each->end;
    }
    return end - start;
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    kind = atoi(argv[1]), threads = atol(argv[2]), blocks = atol(argv[3]), steps = atol(argv[4]);
    if (threads > MOST_THREADS) return 2;
    choose_malloc();
    spread(spread(spread(sizes, 3752, 8, 128), 328, 129, 900), 16, 901, 12000);
    ring = malloc((blocks + SPARE_PARCELS * PARCEL) * sizeof(char *));
    pthread_barrier_init(&everyone, NULL, threads);
    // The first round also pays for the pages.
    uint64_t first = play(), second = play();
    printf("%ju\n", (uintmax_t)(first < second ? first : second));
    return 0;
}
