#include "common.h"

#include <dlfcn.h>

static void *volatile kept;

__attribute__((noinline)) static void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block) abort();
    return block;
}

static void wrappers(void) {
    char *text;
    kept = malloc(1001); /* direct */
    kept = xmalloc(1002); /* wrapped */
    kept = strdup("twelve bytes"); /* copied */
    assert(asprintf(&text, "%1003d", 1) > 0); /* printed */
}

static void resized(void) {
    void *moved = malloc(50), *shrunk = malloc(5000);
    kept = realloc(moved, 3001); /* moved */
    kept = realloc(shrunk, 3002); /* shrunk */
    kept = malloc(3003); /* not resized */
    assert(!realloc(kept, SIZE_MAX / 2));
}

static void plugins(void) {
    const char *paths[] = {"./first.so", "./second.so"};
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen(paths[i], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "load"))();
        dlclose(plugin);
        unlink(paths[i]);
    }
}

static void traced(void) {
    for (int i = 0; i < 20000; i++) free(realloc(malloc(0), 5000));
    kept = memalign(64, 7);
}

static void twice(void) {
    char *block = malloc(40); /* made once */
    free(block);
    kept = malloc(40);
    free(block); /* freed again */
}

static void at_once(void) {
    char *block = malloc(40);
    free(block), free(block);
}

static char *spill(void) {
    return memset(malloc(13), 0, 14); /* too small */
}

static void overrun(void) { free(spill()); }
static void overrun_kept(void) { kept = spill(); }

static void scribble(char *volatile block) {
    free(block);
    block[20] = 0;
}

static void churn(void) {
    for (int round = 0; round < 1000; round++) free(kept = malloc(64));
}

static void late_at_exit(void) { scribble(malloc(40)); /* scribbled at exit */ }
static void late(void) { scribble(malloc(40)), churn(); /* scribbled early */ }
static void late_aligned(void) { scribble(aligned_alloc(256, 40)), churn(); /* scribbled aligned */ }

// Blocks of one extent and several alignments leave their headers in each other's padding.
static void realigned(void) {
    for (int round = 0; round < 2000; round++) {
        size_t align = 32 << round * round / 7 % 3;
        free(kept = memalign(align, 1144 - align));
    }
    scribble(memalign(128, 1016)); /* scribbled realigned */
}

static void late_moved(void) {
    char *volatile old = malloc(40); /* left behind */
    kept = malloc(40);
    kept = realloc(old, 100000);
    old[20] = 0;
    churn();
}

int main(int argc, char **argv) {
    CASE(wrappers);
    CASE(resized);
    CASE(plugins);
    CASE(traced);
    CASE(twice);
    CASE(at_once);
    CASE(overrun);
    CASE(overrun_kept);
    CASE(late);
    CASE(late_at_exit);
    CASE(late_aligned);
    CASE(late_moved);
    CASE(realigned);
    CASE(churn);
    return 1;
}
