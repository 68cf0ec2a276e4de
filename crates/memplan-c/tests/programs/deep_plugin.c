// For opening with RTLD_DEEPBIND, which makes it look in glibc before it looks in the program.

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// Frees the program's `text`, and returns a copy in a larger block.
char *trade(char *text, size_t *in_use) {
    char *copy = realloc(strdup(text), 3000), *block = calloc(5000, 1);
    if (malloc_usable_size(copy) != 3000) abort();
    strcpy(block, copy);
    free(copy);
    free(text);
    *in_use = (size_t)mallinfo().uordblks;
    return block;
}
