// Two builds of one plugin, whose code is alike and whose names and lines are not.

#include <stdlib.h>

#ifdef SECOND
static inline void *second_build(void) {
    return malloc(2222); // second build
}
#define BUILD second_build
#else
static inline void *first_build(void) {
    return malloc(1111); // first build
}
#define BUILD first_build
#endif

void *volatile kept;

void start(void) {
    kept = BUILD();
}
