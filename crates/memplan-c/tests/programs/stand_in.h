// What a program may expect of whatever stands in for glibc's malloc. The tests of `memplan run`
// include it too. The heap has 8 MiB, and the current folder has `deep_plugin.so`.

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { BUDGET = 8 << 20, THREADS = 8 };

static bool stop;

// Out of the compiler's sight, which would drop a block that is never used.
static void *seen(void *block) {
    void *volatile copy = block;
    return copy;
}

static bool is_refused(size_t size) {
    void *block = seen(malloc(size));
    bool is_null = !block;
    free(block);
    return is_null && errno == ENOMEM;
}

static size_t in_use(void) {
    return (size_t)mallinfo().uordblks;
}

static size_t largest_block(void) {
    size_t size = 0;
    for (size_t step = BUDGET; step > 0; step /= 2) size += is_refused(size + step) ? 0 : step;
    return size;
}

// Uses every call, with sizes that a thread's cache keeps and some that it does not.
static void use_the_family(size_t rounds) {
    void *blocks[64][3];
    while (rounds-- > 0) {
        for (size_t index = 0; index < 64; index++) {
            size_t size = 1 + index * (index % 8 ? 7 : 90);
            assert((blocks[index][0] = seen(realloc(seen(malloc(size)), 2 * size))));
            assert((blocks[index][1] = seen(calloc(size, 1))));
            assert(posix_memalign(&blocks[index][2], 64, size) == 0);
        }
        for (size_t index = 0; index < 64 * 3; index++) free(blocks[index / 3][index % 3]);
    }
}

// Returns how many of them were cancelled.
static int on_threads(void *(*body)(void *)) {
    pthread_t threads[THREADS];
    pthread_attr_t small;
    int cancelled = 0;
    // glibc keeps small stacks for later threads, and with them a block each.
    assert(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 512 << 10));
    for (int index = 0; index < THREADS; index++) {
        assert(pthread_create(&threads[index], &small, body, NULL) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        void *result;
        assert(pthread_join(threads[index], &result) == 0);
        if (result == PTHREAD_CANCELED) cancelled++;
        else free(result);
    }
    return cancelled;
}

static void *leave_a_block(void *unused) {
    (void)unused;
    for (size_t size = 1; size < 1000; size += 50) free(seen(malloc(size)));
    return malloc(300);
}

static void statistics_follow_a_block(void) {
    size_t before = in_use();
    void *block = seen(malloc(1 << 20));
    struct mallinfo info = mallinfo();
    assert(in_use() - before >= 1 << 20 && in_use() - before <= (1 << 20) + 32);
    assert(info.arena == info.uordblks + info.fordblks && info.arena <= BUDGET);
#if __GLIBC_PREREQ(2, 33)
    assert(mallinfo2().uordblks == in_use() && mallinfo2().arena == (size_t)info.arena);
#endif
    free(block);
    use_the_family(1);
    assert(in_use() == before && mallinfo().fordblks >= 1 << 20);
}

static void statistics(void) {
    static char text[1000];
    char expected[100];
    FILE *terminal = stderr, *stream = fmemopen(text, sizeof text, "w");
    statistics_follow_a_block();
    on_threads(leave_a_block);
    statistics_follow_a_block();

    setbuf(stream, NULL);
    assert(malloc_info(1, stream) != 0 && malloc_info(0, stream) == 0);
    sprintf(expected, "<system type=\"current\" size=\"%d\"/>", mallinfo().arena);
    assert(strstr(text, expected));
    stderr = stream;
    malloc_stats();
    stderr = terminal;
    sprintf(expected, "in use bytes     = %10zu\n", in_use());
    assert(strstr(text, expected));
}

static void deep_binding(void) {
    void *plugin = dlopen("./deep_plugin.so", RTLD_NOW | RTLD_DEEPBIND);
    char *(*trade)(char *, size_t *), *block;
    size_t before, as_the_plugin_saw;
    assert(plugin && (*(void **)&trade = dlsym(plugin, "trade")));
    before = in_use();
    block = trade(strdup("ours"), &as_the_plugin_saw);
    assert(strcmp(block, "ours") == 0 && in_use() > before + 5000 && in_use() == as_the_plugin_saw);
    free(block);
    assert(in_use() == before);
}

static void *keep_errno(void *unused) {
    errno = EDOM;
    use_the_family(100);
    free(seen(calloc(1, 300 << 10)));
    assert(errno == EDOM);
    return unused;
}

static void errno_on_success(void) {
    keep_errno(NULL);
    on_threads(keep_errno);
}

static void *allocate_while_cancelled(void *unused) {
    static int survivors;
    pthread_cancel(pthread_self());
    use_the_family(100);
    assert(is_refused(BUDGET));
    // Only the last of them stays uncancelled, and only if all came this far.
    if (__atomic_add_fetch(&survivors, 1, __ATOMIC_RELAXED) < THREADS) pthread_testcancel();
    return unused;
}

static void cancellation(void) {
    assert(on_threads(allocate_while_cancelled) == THREADS - 1);
}

static void *be_refused_until_stopped(void *unused) {
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) assert(is_refused((size_t)1 << 40));
    return unused;
}

static void fork_during_refusals(void) {
    pthread_t thread;
    assert(pthread_create(&thread, NULL, be_refused_until_stopped, NULL) == 0);
    for (int round = 0; round < 50; round++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            use_the_family(1);
            _exit(!is_refused((size_t)1 << 40));
        }
        assert(waitpid(child, &status, 0) == child && status == 0);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    assert(pthread_join(thread, NULL) == 0);
}

static sem_t may_go_on, is_idle;

static void *fill_a_cache(void *unused) {
    sem_wait(&may_go_on);
    use_the_family(3);
    sem_post(&is_idle);
    sem_wait(&may_go_on);
    return unused;
}

static void idle_thread(void) {
    pthread_t thread;
    size_t largest;
    assert(!sem_init(&may_go_on, 0, 0) && !sem_init(&is_idle, 0, 0));
    assert(pthread_create(&thread, NULL, fill_a_cache, NULL) == 0);
    largest = largest_block();
    assert(largest > BUDGET / 20 * 19 && largest < BUDGET);
    sem_post(&may_go_on);
    sem_wait(&is_idle);
    assert(!is_refused(largest) && is_refused(largest + 1));
    sem_post(&may_go_on);
    assert(pthread_join(thread, NULL) == 0);
}

static void *do_nothing(void *unused) {
    return unused;
}

static void brief_threads(void) {
    size_t before, largest;
    on_threads(do_nothing);
    before = in_use(), largest = largest_block();
    for (int count = 0; count < 3000; count += THREADS) on_threads(leave_a_block);
    assert(in_use() == before && !is_refused(largest));
}

static int run_case(const char *name) {
#define RUN(case) if (strcmp(name, #case) == 0) return case(), 0
    alarm(240);
    RUN(statistics);
    RUN(deep_binding);
    RUN(errno_on_success);
    RUN(cancellation);
    RUN(fork_during_refusals);
    RUN(idle_thread);
    RUN(brief_threads);
    return 1;
}
