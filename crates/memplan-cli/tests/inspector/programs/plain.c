/* Knows nothing of memplan. It loses some blocks, and then fails, or with an argument, aborts. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile kept, *volatile lost;

int main(int count, char **arguments) {
    (void)arguments;
    kept = malloc(50000);
    for (int turn = 0; turn < 40; turn++) {
        lost = malloc(1000);
        usleep(1000);
    }
    if (count > 1) abort();
    return 3;
}
