// Neither a frame nor a forked child waits for a thread that is writing the capture.

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static memplan_map *map;
static sem_t is_writing, may_go_on;

static bool pause_until_told(void *user, const char *text, size_t size) {
    (void)user, (void)text, (void)size;
    sem_post(&is_writing);
    sem_wait(&may_go_on);
    return false;
}

static void *write_capture(void *write) {
    FAILS(memplan_capture_write(map, *(memplan_write_fn *)write, NULL), MEMPLAN_WRITE_FAILED, "");
    return NULL;
}

// Runs `meanwhile` while another thread is inside the capture.
static void while_writing(memplan_write_fn write, void (*meanwhile)(void)) {
    pthread_t writer;
    CHECK(pthread_create(&writer, NULL, write_capture, &write) == 0);
    sem_wait(&is_writing);
    meanwhile();
    CHECK(pthread_join(writer, NULL) == 0);
}

static void in_child(void (*body)(void)) {
    int status;
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(20);
        body();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void ends_a_frame(void) {
    memplan_end_frame(NULL);
    FAILS(memplan_capture_finish(map), MEMPLAN_IN_USE, "being written");
    sem_post(&may_go_on);
}

static void shares_its_copy(void) { while_writing(pause_until_told, ends_a_frame); }

static void ends_its_copy(void) {
    memplan_end_frame(NULL);
    OK(memplan_capture_finish(map));
    OK(memplan_capture_start(map, "child", NULL, NULL, 0));
}

static void forks_without_the_writer(void) {
    in_child(ends_its_copy);
    sem_post(&may_go_on);
}

int main(void) {
    map = new_map();
    CHECK(!sem_init(&is_writing, 0, 0) && !sem_init(&may_go_on, 0, 0));
    OK(memplan_capture_start(map, "game", NULL, NULL, 0));
    in_child(shares_its_copy);
    while_writing(pause_until_told, forks_without_the_writer);
    OK(memplan_destroy(map));
    return 0;
}
