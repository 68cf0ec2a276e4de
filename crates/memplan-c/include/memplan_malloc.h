// Replaces malloc and its family for the whole process. Linux with the shared glibc only.
//
// Include this in exactly one file of the executable. The functions stay glibc's in effect until
// memplan_bind_malloc gives them a heap.

#ifndef MEMPLAN_MALLOC_H
#define MEMPLAN_MALLOC_H

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "memplan.h"

#ifndef __GLIBC__
#error "replacing malloc needs glibc; elsewhere use MEMPLAN_DEFINE_MALLOC"
#endif

// Only the static glibc has this symbol, so only there does the linker print the warning. It goes on
// to fail with two definitions of malloc.
__asm__(".pushsection .gnu.warning._dl_non_dynamic_init\n"
        ".string \"memplan_malloc.h needs the shared glibc: link without -static\"\n"
        ".popsection");

#ifdef __cplusplus
#define MEMPLAN_NOEXCEPT noexcept
extern "C" {
#else
#define MEMPLAN_NOEXCEPT
#endif

// The attributes keep each definition, and show it to shared libraries, whatever the flags are.
#define MEMPLAN_REPLACE(result, name, parameters)                      \
    result memplan_libc_##name parameters;                             \
    __attribute__((used, visibility("default"))) result name parameters MEMPLAN_NOEXCEPT

MEMPLAN_REPLACE(void *, malloc, (size_t size)) {
    return memplan_libc_malloc(size);
}
MEMPLAN_REPLACE(void *, calloc, (size_t count, size_t size)) {
    return memplan_libc_calloc(count, size);
}
MEMPLAN_REPLACE(void *, realloc, (void *block, size_t size)) {
    return memplan_libc_realloc(block, size);
}
MEMPLAN_REPLACE(void *, reallocarray, (void *block, size_t count, size_t size)) {
    return memplan_libc_reallocarray(block, count, size);
}
MEMPLAN_REPLACE(void, free, (void *block)) {
    memplan_libc_free(block);
}
MEMPLAN_REPLACE(void *, memalign, (size_t align, size_t size)) {
    return memplan_libc_memalign(align, size);
}
MEMPLAN_REPLACE(void *, aligned_alloc, (size_t align, size_t size)) {
    return memplan_libc_aligned_alloc(align, size);
}
MEMPLAN_REPLACE(int, posix_memalign, (void **block, size_t align, size_t size)) {
    return memplan_libc_posix_memalign(block, align, size);
}
MEMPLAN_REPLACE(void *, valloc, (size_t size)) {
    return memplan_libc_valloc(size);
}
MEMPLAN_REPLACE(void *, pvalloc, (size_t size)) {
    return memplan_libc_pvalloc(size);
}
MEMPLAN_REPLACE(size_t, malloc_usable_size, (void *block)) {
    return memplan_libc_malloc_usable_size(block);
}

MEMPLAN_REPLACE(struct mallinfo, mallinfo, (void)) {
    return memplan_libc_mallinfo();
}
#if __GLIBC_PREREQ(2, 33)
MEMPLAN_REPLACE(struct mallinfo2, mallinfo2, (void)) {
    return memplan_libc_mallinfo2();
}
#endif
MEMPLAN_REPLACE(void, malloc_stats, (void)) {
    memplan_libc_malloc_stats();
}
MEMPLAN_REPLACE(int, malloc_info, (int options, FILE *stream)) {
    return memplan_libc_malloc_info(options, stream);
}

#undef MEMPLAN_REPLACE
#undef MEMPLAN_NOEXCEPT

#ifdef __cplusplus
}
#endif

#endif  // MEMPLAN_MALLOC_H
