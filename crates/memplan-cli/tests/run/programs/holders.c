#include "common.h"

#include <alloca.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>

#define APART __attribute__((noinline))

static void *volatile kept[16];
static volatile int returns;

static void phases(void) {
    free(malloc(8000000));
    kept[0] = malloc(6000000); /* first half */
    kept[1] = malloc(4000000); /* second half */
    free(kept[0]), free(kept[1]);
    free(malloc(7000000));
}

/* Each block's size spells the turns that led to it. */
static void step(int turns, int size);

APART static void turn_plain(int turns, int size) { step(turns, size), returns += 1; }

APART static void turn_alloca(int turns, int size) {
    kept[0] = alloca(16 * (rand() % 8));
    step(turns, size), returns += 2;
}

APART static void turn_realigned(int turns, int size) {
    _Alignas(128) char line[8];
    kept[0] = line, kept[1] = alloca(16 * (rand() % 8));
    step(turns, size), returns += 3;
}

APART static void step(int turns, int size) {
    static void (*const ways[])(int, int) = {turn_plain, turn_alloca, turn_realigned};
    int turn = rand() % 3;
    if (turns == 0) kept[2] = malloc(size);
    else ways[turn](turns - 1, size * 3 + turn);
    returns++;
}

static void maze(void) {
    for (int i = 0; i < 20000; i++) step(rand() % 5, 1);
}

APART static void in_handler(int signal) { kept[0] = malloc(2001), returns++; }
APART static void in_coroutine(void) { kept[1] = malloc(2002), returns++; }
APART static void in_generated_code(void) { kept[2] = malloc(2003), returns++; }

APART static void odd_stacks(void) {
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);

    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack.ss_sp = mmap(0, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    inner.uc_stack.ss_size = 1 << 16, inner.uc_link = &outer;
    makecontext(&inner, in_coroutine, 0);
    swapcontext(&outer, &inner);
    munmap(inner.uc_stack.ss_sp, 1 << 16);

    /* push rax; call rdi; pop rax; ret */
    void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ((void (*)(void (*)(void)))memcpy(code, "\x50\xff\xd7\x58\xc3", 5))(in_generated_code);
    returns++;
}

/* A coroutine's first frame may have any return address. This one's table leads far above the stack. */
static jmp_buf back;
extern char in_large_frame[];
__asm__(".text; .cfi_startproc; .cfi_def_cfa_offset 4096; nop; in_large_frame: ud2; .cfi_endproc");

APART static void on_bare_stack(void) { free(malloc(10)), longjmp(back, 1); }

static void switch_to(char *top) {
    void **sp = (void **)top - 3;
    *sp = in_large_frame;
    if (!setjmp(back)) __asm__ volatile("mov %0, %%rsp; jmp *%1" ::"r"(sp), "r"(on_bare_stack) : "memory");
}

static void stack_goes(void) {
    char *stacks = mmap(0, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 8; i++) {
        if (i == 4) munmap(stacks + (1 << 16), 1 << 16);
        switch_to(stacks + (1 << 16));
    }
}

static void *poll_for_ever(void *unused) {
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    _exit(9);
}

static void *fork_for_ever(void *unused) {
    for (;;) {
        pid_t child = fork();
        if (child == 0) _exit(0);
        waitpid(child, 0, 0);
    }
}

static void busy_exit(void) {
    pthread_t thread;
    pthread_create(&thread, 0, poll_for_ever, 0);
    pthread_create(&thread, 0, fork_for_ever, 0);
    usleep(20000);
}

static pthread_barrier_t holding;
static __thread void *volatile of_thread;

static void *hold(void *unused) {
    char *block = malloc(3006);
    pthread_barrier_wait(&holding);
    for (;;) pause(), block[0]++, returns += block[0];
}

static void leaks(void) {
    void **chain = kept[0] = malloc(3001);
    chain[5] = calloc(1, 300002);
    kept[1] = (char *)malloc(3003) + 1000;
    of_thread = malloc(3004);
    void *volatile *page = mmap(0, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    page[1 << 20] = malloc(3005);
    pthread_t thread;
    pthread_barrier_init(&holding, 0, 2);
    pthread_create(&thread, 0, hold, 0);
    pthread_barrier_wait(&holding);

    void *volatile *ring = malloc(101); /* a lost ring */
    void *volatile *other = *ring = malloc(102); /* its other half */
    *other = (void *)ring;
    for (int i = 0; i < 3; i++) kept[2] = malloc(103); /* overwritten */
}

static void exits(void) {
    void *volatile local = malloc(3007);
    exit(0);
}

static void levels(void) {
    kept[0] = malloc(1001);
    assert(system("memplan moment 'level 1'") == 0);
    void *level = malloc(1002);
    kept[1] = malloc(1003); /* outlives its level */
    free(level);
    assert(system("memplan moment unloaded --pid $PPID") == 0);
    kept[2] = malloc(1004);
}

int main(int argc, char **argv) {
    CASE(phases);
    CASE(maze);
    CASE(odd_stacks);
    CASE(stack_goes);
    CASE(busy_exit);
    CASE(leaks);
    CASE(exits);
    CASE(levels);
    return 1;
}
