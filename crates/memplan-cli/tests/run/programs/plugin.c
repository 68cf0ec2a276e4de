#include <stdlib.h>

void *volatile kept;

void load(void) { kept = malloc(SIZE); /* in a plugin */ }
