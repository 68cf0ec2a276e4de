/* Usage: churn 1|2 CALLS. One or two threads replace small blocks, and do nothing else. */
#include <pthread.h>
#include <stdlib.h>

static long calls;

static void *churn(void *unused) {
    char *volatile blocks[1024] = {0};
    unsigned state = 1;
    for (long call = 0; call < calls; call += 2) {
        state = state * 1664525 + 1013904223;
        unsigned slot = state >> 22;
        free(blocks[slot]);
        blocks[slot] = malloc(16 + (state >> 8) % 240);
        *blocks[slot] = 1;
    }
    return unused;
}

int main(int argc, char **argv) {
    int is_threaded = atoi(argv[1]) == 2;
    pthread_t other;
    calls = atol(argv[2]);
    if (is_threaded) pthread_create(&other, NULL, churn, NULL);
    churn(NULL);
    if (is_threaded) pthread_join(other, NULL);
    return 0;
}
