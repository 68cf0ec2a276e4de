
// What follows is only in the header for a firmware.
//
// Names, and the names of files, are not copied here. They must last, as string literals do.
//
// All tasks and interrupt handlers count as one thread for the last error, the current tag and the fault
// handler. While that handler runs it hears of no other fault, and no tag's budget is enforced.
//
// The program stops if `malloc` has no room for an offset allocator's records.

#ifndef MEMPLAN_FIRMWARE
#define MEMPLAN_FIRMWARE 1

#ifdef __cplusplus
extern "C" {
#endif

// The library calls these three. It has its own for privileged code on one Cortex-M core, and for one
// RISC-V hart in machine mode. Define them for anything else, or to replace those. Put them in an object
// file, as the linker does not search an archive for them.

// Keeps every other task, core and interrupt handler out of all sections, and orders memory as a lock
// does. Sections nest. The result goes to the `memplan_leave_section` that matches.
size_t memplan_enter_section(void);
void memplan_leave_section(size_t state);

// Stops the program, after the fault handler has heard of damage.
__attribute__((noreturn)) void memplan_abort(void);

#ifdef __cplusplus
}
#endif

#ifdef __arm__
// The library has GCC's enums. Give Clang -fshort-enums.
typedef char memplan_needs_short_enums[sizeof(memplan_kind) == 1 ? 1 : -1];
#endif

// The library leaves out the code for a kind of region, and for messages, unless a word leads to it.
// This defines that word, once in each file.
#define MEMPLAN_LINK(name)                                                          \
    ".ifndef memplan_link_" name "\n"                                               \
    ".pushsection .rodata.memplan_link_" name ", \"a\"\n"                           \
    ".balign " MEMPLAN_WORD "\n"                                                    \
    ".weak memplan_link_" name "\n"                                                 \
    "memplan_link_" name ": .dc.a memplan_code_" name "\n"                          \
    ".popsection\n"                                                                 \
    ".endif\n"
#define MEMPLAN_WORD MEMPLAN_TEXT_OF(__SIZEOF_POINTER__)
#define MEMPLAN_TEXT_OF(number) MEMPLAN_QUOTED(number)
#define MEMPLAN_QUOTED(number) #number

// A kind is left out if the optimiser can see that the plan, of up to 16 regions, lacks it.
#define MEMPLAN_IS(at, wanted) (plan->count > (at) && plan->regions[at].kind == (wanted))
#define MEMPLAN_IS_4(at, wanted) \
    (MEMPLAN_IS(at, wanted) || MEMPLAN_IS(at + 1, wanted) || MEMPLAN_IS(at + 2, wanted) || MEMPLAN_IS(at + 3, wanted))
#define MEMPLAN_LINK_KIND(name, wanted)                                                                  \
    {                                                                                                    \
        const bool may_have = !plan || !plan->regions || plan->count > 16 || MEMPLAN_IS_4(0, wanted) ||  \
                              MEMPLAN_IS_4(4, wanted) || MEMPLAN_IS_4(8, wanted) || MEMPLAN_IS_4(12, wanted); \
        if (!__builtin_constant_p(may_have) || may_have)                                                 \
            __asm__(".irp call, translate, new_form, reset_in, allocate_in, resize_in, free_in, "        \
                    "malloc_in, realloc_in, release_in\n" MEMPLAN_LINK("\\call\\()_" name) ".endr");               \
    }

__attribute__((always_inline)) static inline const memplan_plan *memplan_with_kinds(const memplan_plan *plan) {
    MEMPLAN_LINK_KIND("Arena", MEMPLAN_ARENA)
    MEMPLAN_LINK_KIND("Stack", MEMPLAN_STACK)
    MEMPLAN_LINK_KIND("Pool", MEMPLAN_POOL)
    MEMPLAN_LINK_KIND("GrowingPool", MEMPLAN_GROWING_POOL)
    MEMPLAN_LINK_KIND("Heap", MEMPLAN_HEAP)
    MEMPLAN_LINK_KIND("SharedHeap", MEMPLAN_SHARED_HEAP)
    MEMPLAN_LINK_KIND("Reserved", MEMPLAN_RESERVED)
    return plan;
}

__attribute__((always_inline)) static inline memplan_map *memplan_create_linked(const memplan_plan *plan,
                                                                                void *buffer, size_t size) {
    return memplan_create(memplan_with_kinds(plan), buffer, size);
}

// Messages also need RAM, for the last one and for the names of lines.
static inline void memplan_with_notes(void) {
    __asm__(MEMPLAN_LINK("notes")
            ".ifndef memplan_notes\n"
            ".pushsection .bss.memplan_notes, \"aw\", %nobits\n"
            ".balign " MEMPLAN_WORD "\n"
            ".weak memplan_notes\n"
            ".type memplan_notes, %object\n"
            "memplan_notes: .space 256 + 192 * " MEMPLAN_WORD "\n"
            ".size memplan_notes, . - memplan_notes\n"
            ".popsection\n"
            ".endif\n");
}

static inline const char *memplan_last_error_linked(void) {
    memplan_with_notes();
    return memplan_last_error();
}

static inline void memplan_set_fault_handler_linked(memplan_fault_fn handler, void *user) {
    memplan_with_notes();
    memplan_set_fault_handler(handler, user);
}

static inline memplan_status memplan_capture_start_linked(memplan_map *map, const char *program, const char *path,
                                                          void *buffer, size_t size) {
    memplan_with_notes();
    return memplan_capture_start(map, program, path, buffer, size);
}

static inline memplan_status memplan_capture_start_maps_linked(memplan_map *const *maps, size_t count,
                                                               const char *program, const char *path,
                                                               void *buffer, size_t size) {
    memplan_with_notes();
    return memplan_capture_start_maps(maps, count, program, path, buffer, size);
}

#undef MEMPLAN_LINK
#undef MEMPLAN_WORD
#undef MEMPLAN_TEXT_OF
#undef MEMPLAN_QUOTED
#undef MEMPLAN_IS
#undef MEMPLAN_IS_4
#undef MEMPLAN_LINK_KIND

// Each macro begins with a name, so that C++ can put `::` before it.
#define memplan_bytes_needed(...) memplan_bytes_needed(memplan_with_kinds(__VA_ARGS__))
#define memplan_create(...) memplan_create_linked(__VA_ARGS__)
#define memplan_last_error() memplan_last_error_linked()
#define memplan_set_fault_handler(...) memplan_set_fault_handler_linked(__VA_ARGS__)
#define memplan_capture_start(...) memplan_capture_start_linked(__VA_ARGS__)
#define memplan_capture_start_maps(...) memplan_capture_start_maps_linked(__VA_ARGS__)

#endif  // MEMPLAN_FIRMWARE
