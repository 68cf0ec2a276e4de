// Stands for a preloaded allocator, which knows nothing of the C library's blocks.

#include <stddef.h>

size_t malloc_usable_size(void *block) {
    (void)block;
    return 0;
}
