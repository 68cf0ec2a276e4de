// memplan: arenas, stacks, pools and heaps with exact budgets, laid out by one memory map.
// For C99 and C++17. This file is generated; do not edit it.
//
// - A call that fails returns null or a status other than MEMPLAN_OK, and memplan_last_error()
//   says why. Any pointer may be null: that is an error, unless the call gives it a meaning.
// - A full region also tells the fault handler. Damage that a call runs into is reported to the
//   handler, and then the program aborts.
// - A function whose name ends in _at takes the caller's file and line, or null and 0. Call it
//   through the macro without that ending, which is at the end of this file.
// - One thread at a time may use a region, unless it is a shared heap. A call that takes a map
//   uses all of its regions that are not marked MEMPLAN_OWN_THREAD.
// - A callback must return, without longjmp or an exception, and must not change or destroy what
//   it is being told about.

#ifndef MEMPLAN_H
#define MEMPLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The most regions in one map.
#define MEMPLAN_MAX_REGIONS 64

// What an alignment of 0 stands for. It suits every standard type.
#define MEMPLAN_DEFAULT_ALIGN 16

// A flag of a region: it starts at `offset`.
#define MEMPLAN_PINNED 1

// A flag of a region: calls that take the map leave it alone, so another thread may use it
// meanwhile. Reports show it as of its last reset, rewind, failure or `memplan_get_usage`.
#define MEMPLAN_OWN_THREAD 2

// A flag of a heap of either kind: only `memplan_malloc` and its family, or a bound `malloc`, use it.
// A block's header then takes 8 bytes of the budget, and not 16.
#define MEMPLAN_MALLOC_ONLY 4

// What sort of region something is. Later versions may add kinds.
typedef enum {
    // For things that die together.
    MEMPLAN_ARENA = 1,
    // For things that die in reverse order.
    MEMPLAN_STACK = 2,
    // A fixed number of objects of one size, with handles.
    MEMPLAN_POOL = 3,
    // Objects of one size, in chunks that it takes from a parent as it needs them.
    MEMPLAN_GROWING_POOL = 4,
    // For anything, freed in any order.
    MEMPLAN_HEAP = 5,
    // A heap behind a lock, for any number of threads.
    MEMPLAN_SHARED_HEAP = 6,
    // Bytes that something else manages.
    MEMPLAN_RESERVED = 7,
} memplan_kind;

// The outcome of a call. Later versions may add kinds of failure.
typedef enum {
    // The call did what was asked.
    MEMPLAN_OK = 0,
    // A region could not meet a request. It is unchanged.
    MEMPLAN_FULL = 1,
    // An argument is null, or has a value that it cannot have.
    MEMPLAN_BAD_ARGUMENT = 2,
    // The call is not for this kind of region.
    MEMPLAN_WRONG_KIND = 3,
    // A plan cannot be laid out, or its buffer is too small.
    MEMPLAN_BAD_PLAN = 4,
    // The map has no region of that name.
    MEMPLAN_NOT_FOUND = 5,
    // A bookmark or handle is out of date, or is of another region.
    MEMPLAN_STALE = 6,
    // The block to pop is not on top.
    MEMPLAN_OUT_OF_ORDER = 7,
    // Something still depends on what the call would end or replace.
    MEMPLAN_IN_USE = 8,
    // A region has been damaged.
    MEMPLAN_CORRUPT = 9,
    // A file or a write callback failed.
    MEMPLAN_WRITE_FAILED = 10,
    // This build, platform or program cannot do it.
    MEMPLAN_UNSUPPORTED = 11,
} memplan_status;

// What a fault is about. Later versions may add kinds.
typedef enum {
    // One that only Rust code can raise. The message says what it is.
    MEMPLAN_PROBLEM_OTHER = 0,
    // A request was refused.
    MEMPLAN_PROBLEM_FULL = 1,
    // A request went past the budget and was met, because `MEMPLAN_OVERFLOW=1` is set.
    MEMPLAN_PROBLEM_OVERFLOW = 2,
    // Memory was damaged or misused.
    MEMPLAN_PROBLEM_CORRUPTION = 3,
} memplan_problem;

// A plan with memory behind it.
typedef struct memplan_map memplan_map;

// A region of a map. It lasts as long as the map does.
typedef struct memplan_region memplan_region;

// One region of a plan. Only the first three fields are always needed; leave the rest zero.
typedef struct {
    // Its name in errors and reports, which is copied.
    const char *name;
    // What sort of region it is.
    memplan_kind kind;
    // In objects for a pool of either kind, and otherwise in bytes.
    size_t budget;
    // For a pool, the size of an object.
    size_t size;
    // For a pool, the alignment of an object, and otherwise that of the region's start.
    size_t align;
    // For a growing pool, the name of an arena or heap that comes earlier in the plan.
    const char *parent;
    // Any of `MEMPLAN_PINNED`, `MEMPLAN_OWN_THREAD` and `MEMPLAN_MALLOC_ONLY`.
    uint32_t flags;
    // Where a pinned region starts. It counts the plan's origin.
    size_t offset;
    // The bytes beyond the budget for a checked build's records, if not the default.
    size_t allowance;
    // Room for later versions. It must be zero.
    size_t spare[4];
} memplan_spec;

// The layout of a map. It is not needed once the map has been made.
typedef struct {
    // The map's name in reports, which is copied.
    const char *name;
    // The bytes that all of the regions must fit in.
    size_t total;
    // The regions, in address order.
    const memplan_spec *regions;
    // How many there are.
    size_t count;
    // The offset that reports give the first byte.
    size_t origin;
    // Room for later versions. It must be zero.
    size_t spare[4];
} memplan_plan;

// A region's figures, in bytes.
typedef struct {
    // Its name, which lasts as long as the program.
    const char *name;
    // What sort of region it is.
    memplan_kind kind;
    // The most it may use.
    size_t budget;
    // What it uses now, padding included.
    size_t used;
    // The most it has used.
    size_t peak;
    // How many requests it has refused.
    size_t failures;
    // For a pool of either kind, what one object takes. Otherwise 0.
    size_t slot_size;
    // Room for later versions, which reads as zero.
    size_t spare[4];
} memplan_usage;

// Names one object of a pool, and goes stale for good when that is removed. 0 names none.
typedef uint64_t memplan_handle;

// A position in a stack, to rewind to any number of times. It goes stale when the stack is rewound
// to an earlier one, or reset. One of all zeros is never valid.
typedef struct {
    // For the library alone.
    uint64_t opaque[3];
} memplan_bookmark;

// Takes `size` bytes of text, which have no terminator. Returns false to stop the writing.
typedef bool (*memplan_write_fn)(void *user, const char *text, size_t size);

// A blown budget or damaged memory. It lasts until the handler returns. What does not apply or is
// not known is 0 or null. Later versions may add fields at the end.
typedef struct {
    // What went wrong.
    memplan_problem problem;
    // Whether the program aborts once the handler returns.
    bool is_fatal;
    // The whole story, in one or more lines.
    const char *message;
    // The region's name.
    const char *region;
    // The file of the call that asked, or that noticed the damage. For a bound `malloc` it comes
    // from the backtrace, if there is one, and is a function's name if the line is 0.
    const char *file;
    // Its line.
    int line;
    // The bytes asked for.
    uint64_t requested;
    // The bytes of the budget that were not in use.
    uint64_t free;
    // The region's budget in bytes.
    uint64_t budget;
    // A few words for the damage, such as "overrun" or "double free".
    const char *damage;
    // The size of the block that was damaged or misused.
    uint64_t block_size;
    // The file that allocated that block.
    const char *block_file;
    // Its line.
    int block_line;
} memplan_fault;

// Hears of a fault, on the thread that met it.
typedef void (*memplan_fault_fn)(void *user, const memplan_fault *fault);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The size of a buffer, at any address, that holds the map, its control blocks, and in a checked
// build all of its allowances. Returns 0 if the plan has a mistake.
size_t memplan_bytes_needed(const memplan_plan *plan);

// Lays `plan` out over the `size` bytes at `buffer`, which must last until the map is destroyed.
// It calls no `malloc`. In a buffer that is short of allowances, a checked build's records come
// out of the regions. Returns null on failure.
memplan_map *memplan_create(const memplan_plan *plan, void *buffer, size_t size);

// Finishes the map's capture, if it has one, and gives the buffer back. No thread may be using any
// of its regions. It fails if `malloc` is bound to one of them. Null is ignored.
memplan_status memplan_destroy(memplan_map *map);

// The region called `name`, or null. Look each one up once, and keep the pointer.
memplan_region *memplan_find(memplan_map *map, const char *name);

// Like `memplan_verify`, for each region of the map.
memplan_status memplan_verify_map(memplan_map *map);

// Whether the library was built with the checks.
bool memplan_is_checked(void);

// Why this thread's last failed call failed. A call that succeeds leaves it alone.
memplan_status memplan_last_status(void);

// The same in words, never null. The thread's next failure writes over it.
const char *memplan_last_error(void);

// Uninitialised bytes from any region but a reserved one, or null. `align` is a power of two, or 0
// for the default. A pool gives a whole object, if the request fits one.
void *memplan_alloc_at(memplan_region *region, size_t size, size_t align, const char *file, int line);

// Gives a block from `memplan_alloc` a new size, moving it and its contents if it must. A null
// block is a new one. On failure it returns null, and the block is untouched. Not for pools.
void *memplan_resize_at(memplan_region *region, void *block, size_t old_size, size_t new_size, size_t align, const char *file, int line);

// Frees a block from `memplan_alloc`, whose size is `size`. In an arena or a stack, the bytes of
// any but the newest block wait for a reset or rewind. A null block is ignored.
memplan_status memplan_dealloc_at(memplan_region *region, void *block, size_t size, const char *file, int line);

// Frees everything in an arena, a stack or a pool of either kind. Its bookmarks and handles go
// stale. A growing pool gives its chunks back, and is reset along with the arena that they are in.
memplan_status memplan_reset_at(memplan_region *region, const char *file, int line);

// The first byte of a reserved region, or null. Its size goes to `size`, unless that is null.
void *memplan_bytes(memplan_region *reserved, size_t *size);

// Gives the region's figures as they are now.
memplan_status memplan_get_usage(memplan_region *region, memplan_usage *usage);

// Looks for damage. Unlike other calls, it returns `MEMPLAN_CORRUPT` and does not abort.
memplan_status memplan_verify(memplan_region *region);

// An uninitialised object, which never moves, or null. Its handle goes to `handle`, unless that is
// null; on failure the handle is 0.
void *memplan_insert_at(memplan_region *pool, memplan_handle *handle, const char *file, int line);

// The handle's object, or null if it has been removed.
void *memplan_get(memplan_region *pool, memplan_handle handle);

// Frees the handle's object.
memplan_status memplan_remove_at(memplan_region *pool, memplan_handle handle, const char *file, int line);

// Steps through a pool in slot order. Start with a handle of 0: each call replaces it with that of
// the object that it returns. After the last it returns null, and sets the handle to 0. Objects may
// be inserted and removed between steps, the current one too.
void *memplan_next(memplan_region *pool, memplan_handle *handle);

// Bookmarks a stack. Eight bookmarks cost nothing, and each further one takes 32 bytes of the
// budget until it goes stale.
memplan_status memplan_mark_at(memplan_region *stack, memplan_bookmark *bookmark, const char *file, int line);

// Frees all that the stack has allocated since the bookmark was made.
memplan_status memplan_rewind_at(memplan_region *stack, memplan_bookmark bookmark, const char *file, int line);

// Like `memplan_alloc` on a stack, for a block that will be popped. If it needs padding it gets at
// least three words, so that popping it restores the stack exactly.
void *memplan_push_at(memplan_region *stack, size_t size, size_t align, const char *file, int line);

// Frees a block from `memplan_push`, whose size is `size`. It fails, and frees nothing, if a newer
// block or bookmark lies above it.
memplan_status memplan_pop_at(memplan_region *stack, void *block, size_t size, const char *file, int line);

// Like `malloc`, from a heap or a stack. Each block takes 16 bytes more of the budget, for a header
// that holds its size, or 8 in a heap with the flag `MEMPLAN_MALLOC_ONLY`.
void *memplan_malloc_at(memplan_region *region, size_t size, const char *file, int line);

// Like `calloc`. A product that overflows is a request that no region can meet.
void *memplan_calloc_at(memplan_region *region, size_t count, size_t size, const char *file, int line);

// Like `realloc`. A size of 0 frees the block and returns null. On failure the block is untouched.
void *memplan_realloc_at(memplan_region *region, void *block, size_t size, const char *file, int line);

// Like `free`, for a block from the three calls above. On a stack, the bytes of a block that is
// freed out of order come back once those above it have been freed. A null block is ignored.
memplan_status memplan_free_at(memplan_region *region, void *block, const char *file, int line);

// Serves the real `malloc` and its family from a shared heap, for the rest of the program. One file
// of the executable must include `memplan_malloc.h`. Linux with glibc only.
memplan_status memplan_bind_malloc(memplan_region *heap);

// Marks the end of a frame, for the whole program. A capture takes each region's peak in it. With
// a null map it touches no region, as if all were `MEMPLAN_OWN_THREAD`.
void memplan_end_frame(memplan_map *map);

// Names the current frame in the capture, if there is one. It keeps the first 59 bytes.
memplan_status memplan_moment(const char *name);

// Starts recording the map, for the `memplan` command to report on. A program has one capture at a
// time.
//
// It is written on a fault and at its end, to the file that the variable `MEMPLAN_CAPTURE` names,
// or else to `path`, unless that is null. It is kept in the `size` bytes at `buffer`, or if that is
// null, in address space from the system.
//
// The file is replaced at once, and a thread keeps it up to date, so a run that exits, crashes or is
// killed leaves a capture that says so.
memplan_status memplan_capture_start(memplan_map *map, const char *program, const char *path, void *buffer, size_t size);

// Like `memplan_capture_start`, for the `count` maps at `maps`, such as one for each bank of RAM.
//
// It takes up to 8 maps, with up to `MEMPLAN_MAX_REGIONS` regions in all. No two maps, and no two
// regions, may have the same name. Until the capture ends, a call that marks a frame, writes or ends
// the capture, or destroys a map may take any one of them, and uses them all.
memplan_status memplan_capture_start_maps(memplan_map *const *maps, size_t count, const char *program, const char *path, void *buffer, size_t size);

// Writes the capture so far, in pieces, and goes on recording. A fault handler may call it. While
// another call is writing, it returns `MEMPLAN_IN_USE`.
memplan_status memplan_capture_write(memplan_map *map, memplan_write_fn write, void *user);

// Ends the capture, and writes it to its file if it has one.
memplan_status memplan_capture_finish(memplan_map *map);

// Sets the one function that hears of every fault, on every thread. Null restores the default,
// which prints the fault and the map to standard error.
//
// The handler runs with no lock held. It may read any region, and call `malloc` even if that is
// bound to a full heap. It must return, and must not change the region at fault.
void memplan_set_fault_handler(memplan_fault_fn handler, void *user);

// Writes a table of the map's regions, in pieces, with a newline at its end.
memplan_status memplan_report(memplan_map *map, memplan_write_fn write, void *user);

// Writes the same as `snprintf` would: at most `size` bytes, the terminator included. Returns the
// length of the whole report, or 0 on failure. A null buffer has no room.
size_t memplan_report_to_buffer(memplan_map *map, char *buffer, size_t size);

// Writes a line for each call site that still holds blocks of the region, largest first. It needs
// a checked build.
memplan_status memplan_leaks(memplan_region *region, memplan_write_fn write, void *user);

// A `memplan_write_fn` whose `user` is a `FILE *`.
bool memplan_write_stream(void *user, const char *text, size_t size);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#define MEMPLAN_HERE __FILE__, __LINE__

#define memplan_alloc(region, size, align) memplan_alloc_at(region, size, align, MEMPLAN_HERE)
#define memplan_resize(region, block, old_size, new_size, align) \
    memplan_resize_at(region, block, old_size, new_size, align, MEMPLAN_HERE)
#define memplan_dealloc(region, block, size) memplan_dealloc_at(region, block, size, MEMPLAN_HERE)
#define memplan_reset(region) memplan_reset_at(region, MEMPLAN_HERE)

#define memplan_mark(stack, bookmark) memplan_mark_at(stack, bookmark, MEMPLAN_HERE)
#define memplan_rewind(stack, bookmark) memplan_rewind_at(stack, bookmark, MEMPLAN_HERE)
#define memplan_push(stack, size, align) memplan_push_at(stack, size, align, MEMPLAN_HERE)
#define memplan_pop(stack, block, size) memplan_pop_at(stack, block, size, MEMPLAN_HERE)

#define memplan_insert(pool, handle) memplan_insert_at(pool, handle, MEMPLAN_HERE)
#define memplan_remove(pool, handle) memplan_remove_at(pool, handle, MEMPLAN_HERE)

#define memplan_malloc(region, size) memplan_malloc_at(region, size, MEMPLAN_HERE)
#define memplan_calloc(region, count, size) memplan_calloc_at(region, count, size, MEMPLAN_HERE)
#define memplan_realloc(region, block, size) memplan_realloc_at(region, block, size, MEMPLAN_HERE)
#define memplan_free(region, block) memplan_free_at(region, block, MEMPLAN_HERE)

// C99 has no `alignof`. GCC, Clang and MSVC all have this.
#define MEMPLAN_ALIGN_OF(type) __alignof(type)

// One uninitialised `type`, or null.
#define MEMPLAN_NEW(region, type) \
    ((type *)memplan_alloc(region, sizeof(type), MEMPLAN_ALIGN_OF(type)))

// Defines prefix_malloc, prefix_calloc, prefix_realloc and prefix_free, with the standard
// signatures, for a library that takes such functions. `region` is evaluated on every call.
#define MEMPLAN_DEFINE_MALLOC(prefix, region)                        \
    static inline void *prefix##_malloc(size_t size) {               \
        return memplan_malloc(region, size);                         \
    }                                                                \
    static inline void *prefix##_calloc(size_t count, size_t size) { \
        return memplan_calloc(region, count, size);                  \
    }                                                                \
    static inline void *prefix##_realloc(void *block, size_t size) { \
        return memplan_realloc(region, block, size);                 \
    }                                                                \
    static inline void prefix##_free(void *block) {                  \
        memplan_free(region, block);                                 \
    }

#endif  // MEMPLAN_H
