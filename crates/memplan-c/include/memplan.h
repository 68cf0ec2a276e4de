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
//   One thread at a time may use a pack, a decoder, devices, a loader or an offset allocator.
// - A callback must return, without longjmp or an exception, and must not change or destroy what
//   it is being told about.
// - What a call writes its results to must overlap no other argument, and no callback may use it.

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

// The most tags in a program.
#define MEMPLAN_MAX_TAGS 64

// The fingerprint that opens any pack, for a program that finds all of its numbers by name.
#define MEMPLAN_ANY_PACK 0

// A table of a pack: its sets of tiles.
#define MEMPLAN_GROUPS 0

// A table of a pack: its grids of tiles.
#define MEMPLAN_IMAGES 1

// A table of a pack: its other files.
#define MEMPLAN_BLOBS 2

// A table of a pack: its series of frames.
#define MEMPLAN_ANIMATIONS 3

// A format of pixels: 16 bits, little-endian, with red at the top. A tile of 8x8 takes 128 B.
#define MEMPLAN_RGB565 0

// A format of pixels: a byte each of red, green, blue and alpha. A tile of 8x8 takes 256 B.
#define MEMPLAN_RGBA8 1

// Room for any name in a pack, and its terminator.
#define MEMPLAN_NAME_BYTES 256

// A store's callback did what was asked.
#define MEMPLAN_IO_OK 0

// A store's callback failed. So it did if it returns any number that is not one of these.
#define MEMPLAN_IO_FAILED 1

// A store's device is away. The loader waits for it, and serves the others.
#define MEMPLAN_IO_ABSENT 2

// A read met a word of flash that fails its ECC, as a power cut can leave one.
#define MEMPLAN_IO_TORN 3

// A kind of offset allocator, for what is freed by rewinding either of its ends.
#define MEMPLAN_OFFSET_STACK 1

// A kind of offset allocator, for what is freed once the GPU has finished a frame.
#define MEMPLAN_OFFSET_RING 2

// A kind of offset allocator, for what is freed in any order.
#define MEMPLAN_OFFSET_HEAP 3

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
    // A plan, a geometry or a list of groups cannot be laid out, or a buffer is too small.
    MEMPLAN_BAD_PLAN = 4,
    // The map, the pack or the device has no such thing.
    MEMPLAN_NOT_FOUND = 5,
    // A bookmark, a handle, a span or a pack's header is out of date, or is of something else.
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
    // The bytes are no pack, or a damaged one, or one that is too new.
    MEMPLAN_BAD_PACK = 12,
    // A store's callback failed, or it does not hold what was written.
    MEMPLAN_STORE_FAILED = 13,
    // A device is away, or has not been checked since its store failed.
    MEMPLAN_ABSENT = 14,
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
    // A request took a tag past its soft budget, and was met.
    MEMPLAN_PROBLEM_SOFT_BUDGET = 4,
    // The call stack went past its budget. `requested` is the depth that it reached.
    MEMPLAN_PROBLEM_TOO_DEEP = 5,
} memplan_problem;

// Where a load stands. Over several devices, it is the last of these that any of them is in.
typedef enum {
    // Every group is installed.
    MEMPLAN_LOAD_DONE = 0,
    // No load was started, or it was cancelled.
    MEMPLAN_LOAD_IDLE = 1,
    // A poll returned an error for the device. Start again to retry.
    MEMPLAN_LOAD_FAILED = 2,
    // The device is away. Polling goes on with it when it returns.
    MEMPLAN_LOAD_WAITING = 3,
    // There is more to send.
    MEMPLAN_LOAD_LOADING = 4,
} memplan_load_state;

// What expands a group's tiles. It lasts until its arena is reset.
typedef struct memplan_decoder memplan_decoder;

// One or more devices of one geometry, numbered from 0. They last until their arena is reset.
typedef struct memplan_devices memplan_devices;

// Sends devices the groups that they lack. It lasts until its arena is reset.
typedef struct memplan_loader memplan_loader;

// A plan with memory behind it.
typedef struct memplan_map memplan_map;

// Places things in a buffer that it never touches, such as a GPU's.
typedef struct memplan_offsets memplan_offsets;

// An open pack. It lasts until its arena is reset, and needs no closing.
typedef struct memplan_pack memplan_pack;

// A region of a map. It lasts as long as the map does.
typedef struct memplan_region memplan_region;

// A name for what is allocated under it. It lasts as long as the program.
typedef struct memplan_tag memplan_tag;

// One region of a plan. Only the first three fields are always needed; leave the rest zero.
typedef struct {
    // Its name in errors and reports, which is copied, except in a firmware.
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
    // The map's name in reports, which is copied, except in a firmware.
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
    // The size of the block that was damaged or misused, without any header of `malloc`'s.
    uint64_t block_size;
    // The file that allocated that block.
    const char *block_file;
    // Its line.
    int block_line;
} memplan_fault;

// Hears of a fault, on the thread that met it.
typedef void (*memplan_fault_fn)(void *user, const memplan_fault *fault);

// The figures of a tag, the call stack or an offset allocator, in bytes.
typedef struct {
    // The most it may use, or `UINT64_MAX` for a tag with no hard budget.
    uint64_t budget;
    // What it uses now.
    uint64_t used;
    // The most it has used.
    uint64_t peak;
    // How many requests it has refused, or for the call stack, how many faults it has raised.
    uint64_t failures;
    // Room for later versions, which reads as zero.
    uint64_t spare[4];
} memplan_figures;

// What a tag is made from. Only the name is needed; leave the rest zero.
typedef struct {
    // Its name in errors and reports, which is copied.
    const char *name;
    // A request that would take it past this many bytes is refused. 0 is no budget.
    size_t budget;
    // The first request that takes it past this many bytes tells the fault handler. 0 is no budget.
    size_t soft_budget;
    // Room for later versions. It must be zero.
    size_t spare[4];
} memplan_tag_spec;

// A stay under a tag, and the way back from it.
typedef struct {
    // For the library alone.
    void *opaque[8];
} memplan_tag_scope;

// Where a pack, a device's tiles or their index is kept. Give either `bytes`, or the callbacks, of
// which a pack needs only `read`. Each returns `MEMPLAN_IO_OK` or the like. It is copied.
//
// A store is treated as NOR flash is: a word is written once between erases.
typedef struct {
    // The store's size in bytes.
    uint32_t size;
    // A word, the least that can be written: a power of two. 0 is 1.
    uint32_t write_size;
    // A block, the least that can be erased: a multiple of the word. 0 is one word.
    uint32_t erase_size;
    // A store in memory, which must be initialised.
    void *bytes;
    // What the callbacks are given.
    void *user;
    // Reads at any offset. A size of 0 asks whether the device is there.
    int (*read)(void *user, uint32_t offset, void *out, size_t size);
    // Writes whole words that are erased.
    int (*write)(void *user, uint32_t offset, const void *bytes, size_t size);
    // Sets whole blocks to 0xFF.
    int (*erase)(void *user, uint32_t offset, size_t size);
    // Returns once all so far would survive a power cut. It may be null.
    int (*sync)(void *user);
    // Room for later versions. It must be zero.
    size_t spare[4];
} memplan_store;

// A set of tiles that a device installs as a whole.
typedef struct {
    // A hash of its content, by which a device knows it.
    uint8_t id[16];
    // `MEMPLAN_RGB565` or `MEMPLAN_RGBA8`.
    uint32_t format;
    // How many tiles it holds.
    uint32_t tiles;
    // Their size when they are compressed.
    uint32_t stream_bytes;
    // The RGB565 colour that stands for transparency, or -1.
    int32_t key_colour;
    // Room for later versions, which reads as zero.
    uint32_t spare[4];
} memplan_group;

// One or more frames, each a grid of one group's tiles.
typedef struct {
    // The number of its group.
    uint32_t group;
    // The width of a frame in pixels.
    uint32_t width;
    // The height of a frame in pixels.
    uint32_t height;
    // The width of a frame in tiles.
    uint32_t columns;
    // The height of a frame in tiles.
    uint32_t rows;
    // How many frames it has.
    uint32_t frames;
    // If it is pinned, the first of its consecutive tiles in its group. Otherwise -1.
    int32_t first_tile;
    // Room for later versions, which reads as zero.
    uint32_t spare[4];
} memplan_image;

// A file that is stored as it is.
typedef struct {
    // The number of its group.
    uint32_t group;
    // Where it starts in the pack.
    uint32_t offset;
    // Its size in bytes.
    uint32_t size;
    // Its alignment.
    uint32_t align;
    // Room for later versions, which reads as zero.
    uint32_t spare[4];
} memplan_blob;

// A series of an image's frames, each with a duration.
typedef struct {
    // The number of its image.
    uint32_t image;
    // How many steps it has.
    uint32_t steps;
    // How long all of them take.
    uint32_t milliseconds;
    // Whether it starts again after the last, rather than staying there.
    bool is_looping;
    // Room for later versions, which reads as zero.
    uint32_t spare[4];
} memplan_animation;

// A rectangle of an image, in tiles.
typedef struct {
    // Its first column.
    uint32_t x;
    // Its first row.
    uint32_t y;
    // How many columns it has.
    uint32_t width;
    // How many rows it has.
    uint32_t height;
} memplan_rect;

// A grid of tile addresses to draw into. Give either `cells` or `set`, and leave the rest zero.
typedef struct {
    // Its width in tiles. Drawing is clipped to the grid.
    uint32_t columns;
    // Its height in tiles.
    uint32_t rows;
    // Its cells, row by row.
    uint32_t *cells;
    // Shows the tile at `address` in a cell, as by writing to video memory.
    void (*set)(void *user, uint32_t x, uint32_t y, uint32_t address);
    // What `set` is given.
    void *user;
    // Room for later versions. It must be zero.
    size_t spare[4];
} memplan_screen;

// Takes the `size` bytes of a group's tile number `index`. Returns false to stop the decoding.
typedef bool (*memplan_tile_fn)(void *user, uint32_t index, const void *tile, size_t size);

// The number and size of a device's slots. `MEMPLAN_SIFTEO` is one to start from.
typedef struct {
    // That of every tile: `MEMPLAN_RGB565` or `MEMPLAN_RGBA8`.
    uint32_t format;
    // The most tiles in a slot.
    uint32_t tiles_per_slot;
    // Each group takes a multiple of this many tiles.
    uint32_t group_padding;
    // The most groups in a slot.
    uint8_t groups_per_slot;
    // The physical slots, in all banks together.
    uint8_t slots;
    // The banks. All of a game's slots lie in one.
    uint8_t banks;
    // The most slots that a game may bind.
    uint8_t slots_per_game;
    // Room for later versions. It must be zero.
    size_t spare[4];
} memplan_geometry;

// What a device is opened from.
typedef struct {
    // Its row in reports, which is copied, or null for no row.
    const char *name;
    // Its tiles, which need `memplan_tile_store_bytes`.
    memplan_store tiles;
    // Its index, which needs `memplan_index_store_bytes`. Flash may need more, and opening says so.
    memplan_store index;
    // Room for later versions. It must be zero.
    size_t spare[4];
} memplan_device_spec;

// A physical slot, whoever owns it.
typedef struct {
    // Its bank.
    uint32_t bank;
    // The tiles that its groups take, padding included.
    uint32_t used;
    // How many groups it holds.
    uint32_t groups;
    // How often it has been emptied.
    uint32_t erasures;
    // Which of its game's slots it is, or -1 if it is free.
    int32_t virtual_slot;
    // The name of that game, or an empty string.
    char game[32];
    // Room for later versions, which reads as zero.
    uint32_t spare[4];
} memplan_slot;

// The groups that one slot should hold. A slot whose list is empty is left alone.
typedef struct {
    // Their numbers in the pack.
    const uint32_t *groups;
    // How many there are.
    size_t count;
} memplan_slot_list;

// The figures of a load, on one device or all.
typedef struct {
    // Where it stands.
    memplan_load_state state;
    // The compressed bytes sent so far.
    uint64_t sent;
    // Those sent and still to send. It grows when a device needs some again.
    uint64_t total;
    // The start of the name of the group that is being sent, or an empty string.
    char group[32];
    // Room for later versions, which reads as zero.
    uint64_t spare[4];
} memplan_progress;

// A range of a buffer. One of all zeros is empty.
typedef struct {
    // Its first byte.
    uint64_t offset;
    // Its length.
    uint64_t size;
    // For the library alone.
    uint64_t opaque;
} memplan_span;

// A position in one end of an offset stack, to rewind to any number of times. It goes stale as a
// bookmark does. One of all zeros is never valid.
typedef struct {
    // For the library alone.
    uint64_t opaque[4];
} memplan_offset_mark;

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
// of the executable must include `memplan_malloc.h`. It needs Linux with glibc, or newlib.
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
// killed leaves a capture that says so. A firmware has no files, and must give a buffer.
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

// Ends the capture, and writes it in pieces, as that of a run that finished. If it has a file, it
// goes there too.
memplan_status memplan_capture_finish_to(memplan_map *map, memplan_write_fn write, void *user);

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

// Gives this thread's call stack `budget` bytes below the caller's frame. A program has one such
// budget at a time. Only checks measure the depth, so the peak is a lower bound.
memplan_status memplan_call_stack_sample(size_t budget);

// Like `memplan_call_stack_sample`, for the stack that grows down from `high` to `low`. It fills the
// unused part with a pattern, so that a check also finds interrupts, and calls that have returned.
// The range must hold nothing but this thread's stack, and last until the budget ends.
memplan_status memplan_call_stack_paint(void *low, void *high, size_t budget);

// Measures the call stack; call it where the program is deepest. `memplan_end_frame` does so too. A
// new excess tells the fault handler, and from the first one on this returns `MEMPLAN_FULL`. It does
// nothing on a thread that has no budget.
memplan_status memplan_call_stack_check_at(const char *file, int line);

// Gives the call stack's figures as of the last check. Any thread may ask.
memplan_status memplan_call_stack_get_figures(memplan_figures *figures);

// Ends the budget. Call it on the thread that has it, before that thread ends.
memplan_status memplan_call_stack_end(void);

// The size of a buffer, at any address, that holds a tag.
size_t memplan_tag_bytes_needed(void);

// Makes a tag in the `size` bytes at `buffer`, which must last for the rest of the program. From the
// first tag on, each new block of the malloc family in a heap is charged to its thread's innermost
// tag, or to `untagged`. Returns null on failure.
memplan_tag *memplan_tag_create(const memplan_tag_spec *spec, void *buffer, size_t size);

// Makes `tag` this thread's current one, until `scope` is left. A new thread starts under no tag.
memplan_status memplan_tag_enter_at(memplan_tag *tag, memplan_tag_scope *scope, const char *file, int line);

// Leaves the tag that this thread entered with `scope`, and any that it has entered since.
memplan_status memplan_tag_leave(memplan_tag_scope *scope);

// Gives the tag's figures. They count the bytes asked for, without any header.
memplan_status memplan_tag_get_figures(memplan_tag *tag, memplan_figures *figures);

// Opens the pack in the `size` bytes at `bytes`, or returns null. `fingerprint` is that of the header
// which `memplan pack --c-header` wrote, and a pack with other names is `MEMPLAN_STALE`.
//
// It takes a cache of `cache_blocks` blocks from the arena, at 528 B each. What a failed call took
// stays taken until the arena is reset.
memplan_pack *memplan_pack_open_at(memplan_region *arena, const void *bytes, size_t size, uint32_t fingerprint, size_t cache_blocks, const char *file, int line);

// Like `memplan_pack_open`, for a pack in a store, such as a file or external flash.
memplan_pack *memplan_pack_open_store_at(memplan_region *arena, const memplan_store *store, uint32_t fingerprint, size_t cache_blocks, const char *file, int line);

// Checks every block against its checksum now, rather than when it is first needed.
memplan_status memplan_pack_verify(memplan_pack *pack);

// Copies `size` bytes of a blob, from `offset` on, to `out`.
memplan_status memplan_pack_read_blob(memplan_pack *pack, uint32_t blob, uint32_t offset, void *out, size_t size);

// A blob where it lies in a pack that is in memory, checked and at its alignment, or null. Its size
// goes to `size`, unless that is null.
const void *memplan_pack_blob_bytes(memplan_pack *pack, uint32_t blob, size_t *size);

// How many entries a table has, such as `MEMPLAN_IMAGES`. Returns 0 on failure.
uint32_t memplan_pack_count(memplan_pack *pack, uint32_t table);

// Gives the number of a table's entry called `name`.
memplan_status memplan_pack_find(memplan_pack *pack, uint32_t table, const char *name, uint32_t *number);

// Writes as much of an entry's name as fits in `size` bytes, the terminator included.
memplan_status memplan_pack_get_name(memplan_pack *pack, uint32_t table, uint32_t number, char *buffer, size_t size);

// Describes a group.
memplan_status memplan_pack_get_group(memplan_pack *pack, uint32_t number, memplan_group *group);

// Describes an image.
memplan_status memplan_pack_get_image(memplan_pack *pack, uint32_t number, memplan_image *image);

// Describes a blob.
memplan_status memplan_pack_get_blob(memplan_pack *pack, uint32_t number, memplan_blob *blob);

// Describes an animation.
memplan_status memplan_pack_get_animation(memplan_pack *pack, uint32_t number, memplan_animation *animation);

// Gives the frame of its image that an animation shows when it has run for this long.
memplan_status memplan_pack_animation_frame(memplan_pack *pack, uint32_t animation, uint32_t milliseconds, uint32_t *frame);

// Gives the frame of one step of an animation, and its duration unless `milliseconds` is null.
memplan_status memplan_pack_animation_step(memplan_pack *pack, uint32_t animation, uint32_t step, uint32_t *frame, uint32_t *milliseconds);

// Draws `part` of a frame of an image, or all of it if that is null. Its top left corner goes to the
// cell at `x` and `y`, which may lie outside the screen. A cell gets `base`, the address of the first
// tile of the image's group, plus its tile's index in that group.
memplan_status memplan_pack_draw(memplan_pack *pack, uint32_t image, uint32_t frame, const memplan_rect *part, uint32_t base, const memplan_screen *screen, int32_t x, int32_t y);

// A decoder, or null. It takes under 48 KiB of the arena. A loader has its own.
memplan_decoder *memplan_decoder_create_at(memplan_region *arena, const char *file, int line);

// Gives each tile of a group to `take`, in order. The last comes only if the stream's checksum is right.
memplan_status memplan_pack_decode(memplan_pack *pack, uint32_t group, memplan_decoder *decoder, memplan_tile_fn take, void *user);

// The size of a device's store for tiles. Returns 0 on failure.
uint32_t memplan_tile_store_bytes(const memplan_geometry *geometry);

// The least size of a device's store for its index. Returns 0 on failure.
uint32_t memplan_index_store_bytes(const memplan_geometry *geometry);

// Opens `count` devices, or returns null. It reads each index, finishes what a power cut interrupted,
// and checks the tiles. Stores with no index for this geometry give an empty device, and absent ones
// a device that is checked when it returns.
memplan_devices *memplan_devices_open_at(memplan_region *arena, const memplan_geometry *geometry, const memplan_device_spec *specs, size_t count, const char *file, int line);

// Launches `game`, a name of at most 28 bytes, with this many slots on each device. Those that it had
// keep their groups. The others take free slots, and then evict.
memplan_status memplan_devices_bind(memplan_devices *devices, const char *game, size_t slots);

// Gives the address of a group's first tile, which is the `base` to draw with. It is
// `MEMPLAN_NOT_FOUND` unless the group is whole, and in one of the running game's slots.
memplan_status memplan_device_find(memplan_devices *devices, size_t device, const memplan_group *group, uint32_t *address);

// Copies `size` bytes of the tiles from `address` on, which lie in one of the running game's groups.
memplan_status memplan_device_read_tiles(memplan_devices *devices, size_t device, uint32_t address, void *out, size_t size);

// Empties one of the running game's slots.
memplan_status memplan_device_erase(memplan_devices *devices, size_t device, size_t slot);

// Starts again from what a device's stores hold, after one has failed or been away. A load does so
// by itself.
memplan_status memplan_device_reconnect(memplan_devices *devices, size_t device);

// Describes a physical slot, for tools.
memplan_status memplan_device_get_slot(memplan_devices *devices, size_t device, size_t physical, memplan_slot *slot);

// A loader for `devices`, or null. It takes under 48 KiB of the arena for each of them.
//
// The way to them carries `bytes_per_second` of compressed tiles, and it will be polled
// `polls_per_second` times. With both 0, a poll's `max_bytes` is the only limit.
memplan_loader *memplan_loader_create_at(memplan_region *arena, memplan_devices *devices, uint32_t bytes_per_second, uint32_t polls_per_second, const char *file, int line);

// Launches `game` with a slot for each of the `count` lists, and loads them before it returns, as far
// as the devices are there. Lists that cannot fit are `MEMPLAN_BAD_PLAN`, and evict nothing.
memplan_status memplan_loader_bootstrap(memplan_loader *loader, memplan_pack *pack, const char *game, const memplan_slot_list *lists, size_t count);

// Cancels any load, and starts one on devices that are bound. Nothing is written yet. The lists are
// copied, and the pack must last for as long as the load is loading or waiting.
memplan_status memplan_loader_start(memplan_loader *loader, memplan_pack *pack, const memplan_slot_list *lists, size_t count);

// Sends at most `max_bytes`, shared evenly among the devices that need some. An error stops one
// device, and later polls serve the others. Either way `progress` is that of all, unless it is null.
memplan_status memplan_loader_poll(memplan_loader *loader, uint32_t max_bytes, memplan_progress *progress);

// Gives the progress of one device.
memplan_status memplan_loader_get_progress(memplan_loader *loader, size_t device, memplan_progress *progress);

// Stops the load. The groups that it finished stay installed.
memplan_status memplan_loader_cancel(memplan_loader *loader);

// An offset allocator for `budget` bytes, or null. `kind` is `MEMPLAN_OFFSET_STACK`, `_RING` or
// `_HEAP`. It is a row of every report, and keeps its records in memory from `malloc`.
memplan_offsets *memplan_offsets_create(const char *name, uint32_t kind, uint64_t budget);

// Frees its records. Its row keeps its peak. Null is ignored.
void memplan_offsets_destroy(memplan_offsets *offsets);

// Places `size` bytes at a multiple of `align`, which may be any number, such as a vertex's size; 0
// is 1. A ring that would have room once earlier frames are reclaimed returns `MEMPLAN_IN_USE`, which
// is no fault and counts as no failure. On failure the span is empty.
memplan_status memplan_offsets_alloc_at(memplan_offsets *offsets, uint64_t size, uint64_t align, memplan_span *span, const char *file, int line);

// Like `memplan_offsets_alloc`, at the high end of a stack.
memplan_status memplan_offsets_alloc_high_at(memplan_offsets *stack, uint64_t size, uint64_t align, memplan_span *span, const char *file, int line);

// Frees a span of a heap. A second free is `MEMPLAN_STALE` in every build. An empty span is ignored.
memplan_status memplan_offsets_free(memplan_offsets *heap, memplan_span span);

// Takes the records for this many spans of a heap now, so that later calls need no `malloc`. A
// checked build still takes some.
memplan_status memplan_offsets_reserve(memplan_offsets *heap, size_t spans);

// Gives the size of a heap's largest free range.
memplan_status memplan_offsets_largest_free(memplan_offsets *heap, uint64_t *size);

// Marks the low end of a stack.
memplan_status memplan_offsets_mark(memplan_offsets *stack, memplan_offset_mark *mark);

// Marks the high end of a stack.
memplan_status memplan_offsets_mark_high(memplan_offsets *stack, memplan_offset_mark *mark);

// Frees all that the mark's end of the stack has placed since it was made.
memplan_status memplan_offsets_rewind(memplan_offsets *stack, memplan_offset_mark mark);

// Frees both ends of a stack. Its marks go stale.
memplan_status memplan_offsets_reset(memplan_offsets *stack);

// Says that a ring's spans since the last such call belong to `frame`. The numbers must rise.
memplan_status memplan_offsets_end_frame(memplan_offsets *ring, uint64_t frame);

// Frees a ring's spans of every frame up to `finished`, whose fence has been signalled.
memplan_status memplan_offsets_reclaim(memplan_offsets *ring, uint64_t finished);

// Gives the frame to wait for next. It is `MEMPLAN_NOT_FOUND` if no ended frame holds any of the ring.
memplan_status memplan_offsets_oldest_frame(memplan_offsets *ring, uint64_t *frame);

// Gives its figures as they are now.
memplan_status memplan_offsets_get_figures(memplan_offsets *offsets, memplan_figures *figures);

// Like `memplan_leaks`, for its spans.
memplan_status memplan_offsets_leaks(memplan_offsets *offsets, memplan_write_fn write, void *user);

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

#define memplan_call_stack_check() memplan_call_stack_check_at(MEMPLAN_HERE)
#define memplan_tag_enter(tag, scope) memplan_tag_enter_at(tag, scope, MEMPLAN_HERE)

#define memplan_pack_open(arena, bytes, size, fingerprint, cache_blocks) \
    memplan_pack_open_at(arena, bytes, size, fingerprint, cache_blocks, MEMPLAN_HERE)
#define memplan_pack_open_store(arena, store, fingerprint, cache_blocks) \
    memplan_pack_open_store_at(arena, store, fingerprint, cache_blocks, MEMPLAN_HERE)
#define memplan_decoder_create(arena) memplan_decoder_create_at(arena, MEMPLAN_HERE)
#define memplan_devices_open(arena, geometry, specs, count) \
    memplan_devices_open_at(arena, geometry, specs, count, MEMPLAN_HERE)
#define memplan_loader_create(arena, devices, bytes_per_second, polls_per_second) \
    memplan_loader_create_at(arena, devices, bytes_per_second, polls_per_second, MEMPLAN_HERE)

#define memplan_offsets_alloc(offsets, size, align, span) \
    memplan_offsets_alloc_at(offsets, size, align, span, MEMPLAN_HERE)
#define memplan_offsets_alloc_high(stack, size, align, span) \
    memplan_offsets_alloc_high_at(stack, size, align, span, MEMPLAN_HERE)

// Initialises a memplan_geometry to the Sifteo Cubes': 8 slots of 4,096 tiles or 24 groups, in 2 banks.
#define MEMPLAN_SIFTEO {MEMPLAN_RGB565, 4096, 16, 24, 8, 2, 4, {0}}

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
