#include "common.h"

#include <sys/syscall.h>

static char *self;

static void spike(void) { free(malloc(123456)); }
static void hog(void) { assert(malloc(50 << 20)); }

static void quit(void) { spike(), _exit(7); }
static void crash(void) { spike(), *(volatile int *)0 = 1; }
static void killed(void) { spike(), raise(SIGKILL); }

static void close_all(void) {
    for (int descriptor = 0; descriptor < 1024; descriptor++) close(descriptor);
    spike();
}

static void children(void) {
    pid_t child = fork();
    if (child == 0) hog(), exit(0);
    expect_success(child);
    child = syscall(SYS_fork);
    if (child == 0) hog(), _exit(0);
    expect_success(child);
    child = vfork();
    if (child == 0) execl(self, self, "hog", NULL), _exit(1);
    expect_success(child);
    spike();
}

static void replace(void) {
    char *variables[] = {"ONLY=this", NULL};
    hog();
    assert(execlp("./missing", "missing", NULL) == -1 && errno == ENOENT);
    execle(self, self, "replaced", "2", "3", "4", "5", "6", NULL, variables);
    abort();
}

static void replaced(void) {
    assert(strcmp(environ[0], "ONLY=this") == 0 && !environ[1]);
    spike();
}

static void leave(int signal) { _exit(signal); }

static void await_signal(void) {
    signal(SIGINT, leave);
    assert(write(1, "ready\n", 6) == 6);
    for (;;) pause();
}

/* Fills the memory that it shares with the command with noise. */
static void scribble(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *start, *end;
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "rw-s") && sscanf(line, "%p-%p", &start, &end) == 2) {
            while (start < end) *start++ = rand();
            _exit(0);
        }
    abort();
}

int main(int argc, char **argv) {
    self = argv[0];
    CASE(hog);
    CASE(quit);
    CASE(crash);
    CASE(killed);
    CASE(close_all);
    CASE(children);
    CASE(replace);
    CASE(replaced);
    CASE(await_signal);
    CASE(scribble);
    return 1;
}
