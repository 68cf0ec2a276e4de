#include "common.h"

static void *early;
static pthread_key_t key;

static void allocate(void) { free(memset(malloc(100), 1, 100)); }

__attribute__((constructor)) static void before_main(void) { early = malloc(777); }
__attribute__((destructor)) static void after_main(void) { free(early), allocate(); }

static int is_aligned(void *block, size_t align) { return block && (uintptr_t)block % align == 0; }

static void sizes(void) {
    assert(malloc_usable_size(early) == 777 && malloc_usable_size(NULL) == 0);
    void *one = malloc(0), *other = calloc(0, 5);
    assert(one && other && one != other);
    assert(realloc(one, 0) == NULL);
    free(other), free(NULL);
    for (size_t size = 1; size < 3000; size += 7) {
        char *block = realloc(NULL, size);
        assert(is_aligned(block, 16) && malloc_usable_size(block) >= size);
        free(memset(block, 0xFF, malloc_usable_size(block)));
        block = calloc(size, 1);
        for (size_t i = 0; i < size; i++) assert(block[i] == 0);
        free(block);
    }
}

static void alignment(void) {
    for (size_t align = 8; align <= 1 << 22; align *= 2) {
        void *blocks[] = {aligned_alloc(align, 100), memalign(align, 1), NULL};
        assert(posix_memalign(&blocks[2], align, 5000) == 0);
        for (int i = 0; i < 3; i++) {
            assert(is_aligned(blocks[i], align));
            *(char *)blocks[i] = 42;
            char *grown = realloc(blocks[i], 9000);
            assert(*grown == 42);
            free(grown);
        }
    }
    void *untouched = &key, *page = pvalloc(1);
    assert(posix_memalign(&untouched, 24, 1) == EINVAL && posix_memalign(&untouched, 4, 1) == EINVAL);
    assert(posix_memalign(&untouched, 64, SIZE_MAX) == ENOMEM && untouched == &key);
    assert(!aligned_alloc(24, 48) && errno == EINVAL);
    assert(is_aligned(memalign(24, 1), 32) && is_aligned(valloc(1), 4096));
    assert(is_aligned(page, 4096) && malloc_usable_size(page) == 4096);
}

#define REFUSED(call) assert((errno = 0, !(call)) && errno == ENOMEM)

static void failures(void) {
    char *block = strdup("kept");
    for (size_t size = SIZE_MAX; size > SIZE_MAX - 40; size--) REFUSED(malloc(size));
    REFUSED(malloc(SIZE_MAX / 2));
    REFUSED(calloc(SIZE_MAX / 2 + 2, 2));
    REFUSED(pvalloc(SIZE_MAX));
    REFUSED(memalign((size_t)1 << 62, 1));
    REFUSED(realloc(block, SIZE_MAX - 8));
    REFUSED(reallocarray(block, SIZE_MAX / 2 + 2, 2));
    block = reallocarray(block, 1000, 1000);
    assert(strcmp(block, "kept") == 0);
    errno = EDOM;
    free(block);
    assert(errno == EDOM);
}

static void *passed[64];

static void at_thread_exit(void *block) { free(block), allocate(); }

/* Frees blocks that other threads made, and checks that no two threads were given one block. */
static void *churn(void *seed) {
    pthread_setspecific(key, malloc(10));
    for (size_t i = 0; i < 30000; i++) {
        size_t size = 1 + (i * 37 + (size_t)seed) % 2000;
        unsigned char *made = memset(malloc(size), size % 256, size);
        unsigned char *block = __atomic_exchange_n(&passed[i % 64], made, __ATOMIC_ACQ_REL);
        size = malloc_usable_size(block);
        assert(!block || (block[0] == size % 256 && block[size - 1] == size % 256));
        free(block);
    }
    return NULL;
}

static void while_threads_allocate(void (*work)(void)) {
    pthread_t threads[4];
    pthread_key_create(&key, at_thread_exit);
    for (size_t i = 0; i < 4; i++) pthread_create(&threads[i], NULL, churn, (void *)i);
    work();
    for (size_t i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void fork_often(void) {
    pthread_atfork(allocate, allocate, allocate);
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0) allocate(), _exit(0);
        expect_success(child);
    }
}

static void threads(void) { while_threads_allocate(allocate); }
static void forks(void) { while_threads_allocate(fork_often); }

int main(int argc, char **argv) {
    CASE(sizes);
    CASE(alignment);
    CASE(failures);
    CASE(threads);
    CASE(forks);
    return 1;
}
