/* Keeps a block from each of 400,000 backtraces. The digits of a number choose the calls that lead
   to it, and two calls that are alike for all follow them. */
#include <stdlib.h>

static void *volatile kept[400000];
static volatile int returns;

#define STEP __attribute__((noinline)) static void
#define TURN(digit) case digit: descend(number, rest / 8, depth - 1); returns += digit; break;

STEP make(int number) { kept[number] = malloc(16 + number % 200); }
STEP prepare(int number) { make(number), returns++; }
STEP begin(int number) { prepare(number), returns++; }

STEP descend(int number, int rest, int depth) {
    switch (depth == 0 ? -1 : rest % 8) {
        TURN(0) TURN(1) TURN(2) TURN(3) TURN(4) TURN(5) TURN(6) TURN(7)
    default: begin(number), returns++;
    }
}

int main(void) {
    for (int number = 0; number < 400000; number++) descend(number, number, 7);
}
