/* Each program is a set of cases, and runs the one that its first argument names. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE(name) \
    if (strcmp(argv[1], #name) == 0) return name(), 0

static inline void expect_success(pid_t child) {
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}
