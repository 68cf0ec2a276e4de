// Usage: unfinished bound|plain ENDING. Records 40 frames, and ends without finishing the capture.

#define _DEFAULT_SOURCE

#include <memplan_malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static char *guarded;
static char *volatile nowhere;

static void mend(int signal) {
    (void)signal;
    mprotect(guarded, 1, PROT_READ | PROT_WRITE);
}

static void *crash(void *unused) {
    *nowhere = 1;
    return unused;
}

static void wait_until_written(const char *words) {
    for (char text[256] = ""; !strstr(text, words); usleep(1000)) {
        FILE *file = fopen("run.json", "r");
        CHECK(file && fread(text, 1, sizeof text - 1, file) && fclose(file) == 0);
    }
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    const char *ending = arguments[2];
    char on_the_stack[64 * KIB];
    size_t size = memplan_bytes_needed(&PLAN);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memplan_map *map = memplan_create(&PLAN, pages, size);
    bool is_bound = !strcmp(arguments[1], "bound") && strcmp(ending, "map-freed");
    memplan_region *heap = memplan_find(map, "libraries");
    if (is_bound) OK(memplan_bind_malloc(heap));
    if (!strcmp(ending, "mended")) signal(SIGSEGV, mend);

    void *buffer = !strcmp(ending, "return") ? on_the_stack : NULL;
    OK(memplan_capture_start(map, "game", "run.json", buffer, sizeof on_the_stack));
    CHECK(usage_of(heap).peak == 0);
    for (int frame = 0; frame < 40; frame++) {
        CHECK(memplan_malloc(memplan_find(map, "scripts"), 100));
        if (frame == 5 && !strcmp(ending, "exit")) CHECK(!memplan_malloc(heap, 1024 * KIB));
        memplan_end_frame(map);
    }

    if (!strcmp(ending, "exit")) exit(3);
    if (!strcmp(ending, "abort")) abort();
    if (!strcmp(ending, "last-thread")) puts("flushed"), pthread_exit(NULL);
    if (!strcmp(ending, "crash")) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, crash, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    if (!strcmp(ending, "map-freed")) munmap(pages, size);
    if (!strcmp(ending, "crash-then-exit")) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, crash, NULL) == 0);
        wait_until_written("signal");
    }
    if (!strcmp(ending, "child-finishes")) {
        if (fork() == 0) exit(memplan_capture_finish(map) != MEMPLAN_OK);
        CHECK(wait(NULL) > 0);
    }
    if (!strcmp(ending, "kill")) {
        wait_until_written("\"frames\":40 ");
        raise(SIGKILL);
    }
    if (!strcmp(ending, "mended")) {
        guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *(volatile char *)guarded = 1;
        OK(memplan_capture_finish(map));
    }
    if (!strcmp(ending, "late-child")) {
        int ends[2];
        CHECK(pipe(ends) == 0);
        if (fork() == 0) exit(close(ends[1]) || read(ends[0], on_the_stack, 1));
        OK(memplan_capture_finish(map));
        CHECK(close(ends[1]) == 0 && wait(NULL) > 0);
    }
    return 0;
}
