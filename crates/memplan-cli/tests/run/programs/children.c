#include "common.h"

#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static char *self;
static void *volatile kept;

static void idle(void) {}
static void hog(void) { kept = malloc(5 << 20); } /* hog */
static void crash(void) { raise(SIGSEGV); }
static void mapper(void) { memset(mmap(NULL, 32 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 32 << 20); }

static void become(char *what) { execl(self, self, what, NULL), _exit(1); }

static void by_fork(void) {
    pid_t child = fork();
    if (child == 0) hog(), exit(0);
    expect_success(child);
}

static void by_fork_and_exec(void) {
    pid_t child = fork();
    if (child == 0) execl("./missing", "missing", NULL), become("hog");
    expect_success(child);
}

static void by_vfork(void) {
    pid_t child = vfork();
    if (child == 0) become("hog");
    expect_success(child);
}

static void by_system_call(void) {
    pid_t child = syscall(SYS_fork);
    if (child == 0) become("hog");
    expect_success(child);
}

static int cloned(void *what) { return become(what), 1; }

static void by_clone(void) {
    static char stack[1 << 16];
    expect_success(clone(cloned, stack + sizeof stack, SIGCHLD, "hog"));
}

static void by_spawn(void) {
    char *arguments[] = {self, "hog", NULL};
    siginfo_t info;
    assert(posix_spawnp(NULL, "./missing", NULL, NULL, arguments, environ) == ENOENT);
    assert(posix_spawnp(NULL, self, NULL, NULL, arguments, environ) == 0);
    assert(waitid(P_ALL, 0, &info, WEXITED) == 0 && info.si_status == 0);
}

static void by_system(void) { assert(system("exec ./children 'hog'") == 0); }
static void by_popen(void) { assert(pclose(popen("exec ./children \"hog\"", "r")) == 0); }

static void crash_in_shell(void) { assert(WTERMSIG(system("exec ./children crash")) == SIGSEGV); }

static void *churn(void *unused) {
    for (;;) free(malloc(100));
}

/* The child frees a block that it inherited, and starts a thread where the parent had others. */
static void inherit(void) {
    pthread_t thread;
    free(malloc(30 << 20));
    void *freed = malloc(2 << 20);
    void *volatile inherited = malloc(1 << 20); /* inherited */
    for (int count = 0; count < 3; count++) pthread_create(&thread, NULL, churn, NULL);
    for (int count = 0; count < 4; count++) {
        pid_t child = fork();
        if (child == 0 && count == 3) become("idle");
        if (child == 0) free(freed), pthread_create(&thread, NULL, churn, NULL), hog(), _exit(0);
        expect_success(child);
    }
}

static void *wait_for_ever(void *child) { return waitpid(*(pid_t *)child, NULL, 0), NULL; }

static void cancel_wait(void) {
    pthread_t thread;
    void *result;
    pid_t child = fork();
    if (child == 0) pause(), _exit(0);
    pthread_create(&thread, NULL, wait_for_ever, &child);
    pthread_cancel(thread), pthread_join(thread, &result);
    kill(child, SIGKILL), wait(NULL);
    assert(result == PTHREAD_CANCELED);
}

/* Most are killed before they have run at all. */
static void kill_at_birth(void) {
    for (int count = 0; count < 20; count++) {
        pid_t spared = fork();
        if (spared == 0) hog(), _exit(0);
        pid_t doomed = fork();
        if (doomed == 0) pause();
        kill(doomed, SIGKILL), waitpid(doomed, NULL, 0);
        expect_success(spared);
    }
}

/* Each is most likely waiting for the command when the signal comes, and none is waited for until the end. */
static void interrupt_many(int signal) {
    pid_t children[100];
    int ends[2];
    char byte;
    alarm(60);
    assert(pipe(ends) == 0);
    for (int index = 0; index < 100; index++) {
        if ((children[index] = fork()) == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL), write(ends[1], "", 1);
            for (;;) execl("./missing", "missing", NULL);
        }
        read(ends[0], &byte, 1), usleep(500), kill(children[index], signal);
    }
    for (int index = 0; index < 100; index++) kill(children[index], SIGKILL), waitpid(children[index], NULL, 0);
}

static void kill_many(void) { interrupt_many(SIGKILL); }
static void stop_many(void) { interrupt_many(SIGSTOP); }

/* Where namespaces are forbidden, the child is an ordinary one. */
static void in_namespace(void) { unshare(CLONE_NEWUSER | CLONE_NEWPID), by_vfork(), hog(); }

static void reap_all(int unused) {
    while (waitpid(-1, NULL, WNOHANG) > 0) {}
}

static void reap_in_handler(void) {
    signal(SIGCHLD, reap_all);
    for (int count = 0; count < 50; count++) posix_spawnp(NULL, "true", NULL, NULL, (char *[]){"true", NULL}, environ);
    while (wait(NULL) > 0) {}
}

static void shell_option(void) { printf("%d\n", system("-x")); }

/* Holds its block until its input ends. */
static void linger(void) {
    char byte;
    hog();
    assert(write(1, "ready\n", 6) == 6);
    while (read(0, &byte, 1) > 0) {}
    assert(malloc(50 << 20) && write(1, "done\n", 5) == 5);
}

static void orphan(void) {
    pid_t parent = getpid();
    if (fork() != 0) return;
    while (getppid() == parent) usleep(1000);
    hog(), exit(3);
}

int main(int argc, char **argv) {
    self = argv[0];
    CASE(idle);
    CASE(hog);
    CASE(crash);
    CASE(mapper);
    CASE(by_fork);
    CASE(by_fork_and_exec);
    CASE(by_vfork);
    CASE(by_system_call);
    CASE(by_clone);
    CASE(by_spawn);
    CASE(by_system);
    CASE(by_popen);
    CASE(crash_in_shell);
    CASE(inherit);
    CASE(cancel_wait);
    CASE(kill_at_birth);
    CASE(kill_many);
    CASE(stop_many);
    CASE(in_namespace);
    CASE(reap_in_handler);
    CASE(shell_option);
    CASE(linger);
    CASE(orphan);
    return 1;
}
