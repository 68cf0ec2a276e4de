// Preloaded. Prints the backtrace of each allocation whose size is a multiple of 10,000.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>

void *__libc_malloc(size_t size);
void *__libc_realloc(void *block, size_t size);

static inline __attribute__((always_inline)) void print_backtrace(size_t size) {
    if (size == 0 || size % 10000 != 0) return;
    void *addresses[64];
    int count = backtrace(addresses, 64);
    for (int i = 1; i < count; i++) {
        Dl_info info;
        struct link_map *module;
        if (dladdr1(addresses[i], &info, (void **)&module, RTLD_DL_LINKMAP))
            dprintf(1, "%zu %zu %s\n", size, (size_t)addresses[i] - module->l_addr, module->l_name);
    }
}

void *malloc(size_t size) {
    print_backtrace(size);
    return __libc_malloc(size);
}

void *realloc(void *block, size_t size) {
    print_backtrace(size);
    return __libc_realloc(block, size);
}
