// Replaces newlib's malloc and its family, in the program and inside newlib.
//
// Include this in exactly one file of the program. Every request fails until memplan_bind_malloc gives
// them a heap. Bind it before any use of `printf` or another stream: newlib-nano writes through a null
// pointer if it cannot allocate its streams. `malloc_stats` and `mstats` do not link; use `mallinfo`.

#ifndef MEMPLAN_MALLOC_H
#define MEMPLAN_MALLOC_H

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "memplan.h"

#if !defined(_NEWLIB_VERSION) || defined(__PICOLIBC__)
#error "replacing malloc needs newlib; elsewhere use MEMPLAN_DEFINE_MALLOC"
#endif

#ifdef __cplusplus
extern "C" {
#endif

void *memplan_libc_malloc(size_t size);
void *memplan_libc_calloc(size_t count, size_t size);
void *memplan_libc_realloc(void *block, size_t size);
void *memplan_libc_memalign(size_t align, size_t size);
void memplan_libc_free(void *block);
size_t memplan_libc_malloc_usable_size(void *block);
size_t memplan_libc_used(size_t *reached);

static inline void *memplan_or_no_memory(struct _reent *task, void *block) {
    if (!block) __errno_r(task) = ENOMEM;
    return block;
}

// newlib's `malloc` and the rest only pass the task's state to these. The attribute keeps each through
// link-time optimisation, and the section lets the linker drop those that nothing calls.
#define MEMPLAN_REPLACE(result, name) __attribute__((used, section(".text." #name))) result name

MEMPLAN_REPLACE(void *, _malloc_r)(struct _reent *task, size_t size) {
    return memplan_or_no_memory(task, memplan_libc_malloc(size));
}
MEMPLAN_REPLACE(void *, _calloc_r)(struct _reent *task, size_t count, size_t size) {
    return memplan_or_no_memory(task, memplan_libc_calloc(count, size));
}
MEMPLAN_REPLACE(void *, _realloc_r)(struct _reent *task, void *block, size_t size) {
    void *resized = memplan_libc_realloc(block, size);
    return block && !size ? resized : memplan_or_no_memory(task, resized);
}
MEMPLAN_REPLACE(void *, _memalign_r)(struct _reent *task, size_t align, size_t size) {
    return memplan_or_no_memory(task, memplan_libc_memalign(align, size));
}
MEMPLAN_REPLACE(void, _free_r)(struct _reent *task, void *block) {
    (void)task;
    memplan_libc_free(block);
}
MEMPLAN_REPLACE(size_t, _malloc_usable_size_r)(struct _reent *task, void *block) {
    (void)task;
    return memplan_libc_malloc_usable_size(block);
}
MEMPLAN_REPLACE(struct mallinfo, _mallinfo_r)(struct _reent *task) {
    struct mallinfo info;
    size_t reached, used = memplan_libc_used(&reached);
    (void)task;
    memset(&info, 0, sizeof info);
    info.arena = reached;
    info.uordblks = used;
    info.fordblks = reached - used;
    return info;
}
// newlib-nano has the two in one file.
MEMPLAN_REPLACE(struct mallinfo, mallinfo)(void) {
    return _mallinfo_r(NULL);
}

// There is nothing to tune or give back. newlib's own would bring a second `malloc` with them.
MEMPLAN_REPLACE(int, mallopt)(int option, int value) {
    (void)option, (void)value;
    return 0;
}
MEMPLAN_REPLACE(int, _malloc_trim_r)(struct _reent *task, size_t pad) {
    (void)task, (void)pad;
    return 0;
}

// newlib lacks it, though its `aligned_alloc` may call it.
MEMPLAN_REPLACE(int, posix_memalign)(void **block, size_t align, size_t size) {
    void *made;
    if (align < sizeof(void *) || (align & (align - 1))) return EINVAL;
    if (!(made = memplan_libc_memalign(align, size))) return ENOMEM;
    *block = made;
    return 0;
}

#undef MEMPLAN_REPLACE

#ifdef __cplusplus
}
#endif

#endif  // MEMPLAN_MALLOC_H
