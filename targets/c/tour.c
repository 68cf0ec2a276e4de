// A firmware in C. It binds newlib's malloc to a heap, loads a pack into slots, blows a budget, and
// sends its capture down the serial port. Last it frees a block twice, which stops it.

#include <memplan_malloc.h>
#include <stdio.h>

#include "board.h"

#define KIB 1024
#define TOTAL (110 * KIB)

typedef struct {
    int16_t x, y, life;
} spark;

static const memplan_spec regions[] = {
    {.name = "frame", .kind = MEMPLAN_ARENA, .budget = KIB},
    {.name = "ui", .kind = MEMPLAN_STACK, .budget = KIB},
    {.name = "sparks", .kind = MEMPLAN_POOL, .budget = 16, .size = sizeof(spark), .align = 2},
    {.name = "libc", .kind = MEMPLAN_SHARED_HEAP, .budget = 16 * KIB, .flags = MEMPLAN_MALLOC_ONLY},
    {.name = "assets", .kind = MEMPLAN_ARENA, .budget = 54 * KIB},
    {.name = "slots", .kind = MEMPLAN_RESERVED, .budget = 36 * KIB},
};
static const memplan_plan plan = {.name = "tour", .total = TOTAL, .regions = regions, .count = 6};

// The rest is for the control blocks, and for a checked build's records.
static char memory[TOTAL + 40 * KIB];
static char recording[20 * KIB];

extern const char pack_start[], pack_end[];
__asm__(".pushsection .rodata.pack, \"a\"; .balign 64; pack_start: .incbin \"" PACK "\"; pack_end: .popsection");

// All of newlib's output comes here.
int _write(int file, const char *text, int size) {
    (void)file;
    serial_write(NULL, text, (size_t)size);
    return size;
}

static void print_fault(void *user, const memplan_fault *fault) {
    (void)user;
    printf("handler: %s\n", fault->message);
}

#define REQUIRE(holds)                                                    \
    if (!(holds)) {                                                       \
        printf("line %d failed: %s\n", __LINE__, memplan_last_error()); \
        return false;                                                     \
    }

static bool use_newlib(memplan_region *libc) {
    memplan_usage before, after;
    memplan_get_usage(libc, &before);
    char *copy = strdup("made by newlib");
    void *aligned = aligned_alloc(64, 128);
    int *zeroes = calloc(25, sizeof *zeroes);
    memplan_get_usage(libc, &after);
    REQUIRE(copy && aligned && (uintptr_t)aligned % 64 == 0 && zeroes && !zeroes[24]);
    REQUIRE(after.used >= before.used + 15 + 128 + 100 && mallinfo().uordblks == after.used);
    REQUIRE((copy = realloc(copy, 500)) && malloc_usable_size(copy) == 500);
    printf("in the heap: %s\n", copy);
    free(copy);
    free(aligned);
    free(zeroes);
    REQUIRE(mallinfo().uordblks == before.used && !malloc_trim(0) && !mallopt(M_TRIM_THRESHOLD, 0));
    return true;
}

static bool use_a_tag(void) {
    const memplan_tag_spec spec = {.name = "audio", .budget = 100};
    size_t size = memplan_tag_bytes_needed();
    memplan_tag_scope scope;
    REQUIRE(!memplan_tag_enter(memplan_tag_create(&spec, malloc(size), size), &scope));  // audio
    void *volatile fits = malloc(60), *volatile too_much = malloc(60);
    REQUIRE(fits && !too_much && errno == ENOMEM);
    free(fits);
    return !memplan_tag_leave(&scope);
}

static bool use_offsets(void) {
    memplan_offsets *vram = memplan_offsets_create("vram", MEMPLAN_OFFSET_STACK, 64 * KIB);
    memplan_span first, second;
    REQUIRE(!memplan_offsets_alloc(vram, 100, 1, &first) && !memplan_offsets_alloc(vram, 100, 256, &second));
    REQUIRE(first.offset == 0 && second.offset == 256);
    memplan_offsets *meshes = memplan_offsets_create("meshes", MEMPLAN_OFFSET_HEAP, 16);
    REQUIRE(!memplan_offsets_alloc(meshes, 10, 1, &first) && !memplan_offsets_free(meshes, first));
    memplan_offsets_destroy(meshes);
    return true;
}

// The red, green and blue bits of what went into the pack.
static unsigned painted(unsigned x, unsigned y) {
    unsigned column = x / 8;
    unsigned brick = column < 4 ? column : column < 8 ? 4 + y / 8 : (column * column + y / 8 * 5) % 23;
    return ((brick * 37 + 11) >> (x % 8 / 2 + y % 8 / 3)) % 8;
}

// Loads the wall, and reads it back from its slot.
static bool load_art(memplan_region *assets, memplan_region *slots) {
    memplan_geometry geometry = MEMPLAN_SIFTEO;
    geometry.slots = 4, geometry.banks = 1, geometry.tiles_per_slot = 64, geometry.groups_per_slot = 4;
    size_t size, tile_bytes = memplan_tile_store_bytes(&geometry);
    char *bytes = memplan_bytes(slots, &size);
    memset(bytes, 0xFF, size);
    const memplan_device_spec cube = {
        .name = "cube",
        .tiles = {.size = tile_bytes, .bytes = bytes},
        .index = {.size = size - tile_bytes, .bytes = bytes + tile_bytes},
    };
    memplan_pack *pack = memplan_pack_open(assets, pack_start, (size_t)(pack_end - pack_start), MEMPLAN_ANY_PACK, 2);
    memplan_devices *devices = memplan_devices_open(assets, &geometry, &cube, 1);
    REQUIRE(pack && devices);
    memplan_loader *loader = memplan_loader_create(assets, devices, 30000, 60);

    uint32_t cave, wall, base;
    memplan_progress progress;
    REQUIRE(loader && !memplan_pack_find(pack, MEMPLAN_GROUPS, "cave", &cave));
    REQUIRE(!memplan_loader_bootstrap(loader, pack, "tour", (memplan_slot_list[]){{NULL, 0}, {NULL, 0}}, 2));
    REQUIRE(!memplan_loader_start(loader, pack, (memplan_slot_list[]){{NULL, 0}, {&cave, 1}}, 2));
    do {
        REQUIRE(!memplan_loader_poll(loader, 64, &progress));
    } while (progress.state != MEMPLAN_LOAD_DONE);

    static uint32_t cells[8][32];
    memplan_screen screen = {.columns = 32, .rows = 8, .cells = &cells[0][0]};
    memplan_group group;
    memplan_image image;
    REQUIRE(!memplan_pack_find(pack, MEMPLAN_IMAGES, "wall", &wall) && !memplan_pack_get_image(pack, wall, &image));
    REQUIRE(!memplan_pack_get_group(pack, cave, &group) && !memplan_device_find(devices, 0, &group, &base));
    REQUIRE(!memplan_pack_draw(pack, wall, 0, NULL, base, &screen, 0, 0));
    unsigned right = 0;
    for (unsigned y = 0; y < image.height; y++) {
        for (unsigned x = 0; x < image.width; x++) {
            uint16_t tile[8][8];
            REQUIRE(!memplan_device_read_tiles(devices, 0, cells[y / 8][x / 8], tile, sizeof tile));
            unsigned bits = painted(x, y), pixel = tile[y % 8][x % 8];
            // Where no bit is set it was clear, and has the pack's key colour.
            right += !bits || pixel == (bits & 1) * 0xF800 + (bits >> 1 & 1) * 0x07E0 + (bits >> 2) * 0x001F;
        }
    }
    printf("pixels that are right: %u of %u\n", right, (unsigned)(image.width * image.height));
    return true;
}

static bool play(memplan_map *map) {
    memplan_region *frame = memplan_find(map, "frame"), *ui = memplan_find(map, "ui");
    memplan_region *sparks = memplan_find(map, "sparks");
    for (int now = 0; now < 60; now++) {
        memplan_bookmark menu;
        REQUIRE(!memplan_mark(ui, &menu) && memplan_alloc(ui, 100, 4) && !memplan_rewind(ui, menu));
        spark *lit = memplan_insert(sparks, NULL);
        REQUIRE(lit && memplan_alloc(frame, 160, 0));
        *lit = (spark){.life = 10};
        memplan_handle each = 0;
        while ((lit = memplan_next(sparks, &each))) {
            if (--lit->life == 0) memplan_remove(sparks, each);
        }
        memplan_reset(frame);
        memplan_end_frame(map);
    }
    REQUIRE(!memplan_alloc(frame, 2 * KIB, 0));  // blown budget
    printf("last error: %s\n", memplan_last_error());
    return memplan_last_status() == MEMPLAN_FULL;
}

static bool tour(void) {
    memplan_map *map = memplan_create(&plan, memory, sizeof memory);
    memplan_region *libc = memplan_find(map, "libc");
    if (memplan_bind_malloc(libc)) {
        // `printf` needs the heap.
        serial_print(memplan_last_error());
        return false;
    }
    memplan_set_fault_handler(print_fault, NULL);
    printf("a firmware in C\n");
    REQUIRE(!memplan_call_stack_paint(__StackLimit, __StackTop, 32 * KIB));
    REQUIRE(!memplan_capture_start(map, "tour", NULL, recording, sizeof recording));

    REQUIRE(use_newlib(libc) && use_a_tag() && use_offsets());
    REQUIRE(load_art(memplan_find(map, "assets"), memplan_find(map, "slots")));
    memplan_moment("loaded");
    REQUIRE(play(map) && !memplan_verify_map(map));
    REQUIRE(!memplan_report(map, memplan_write_stream, stdout));
    REQUIRE(!memplan_capture_finish_to(map, serial_write, NULL));
    return true;
}

int main(void) {
    if (!tour()) return 1;
    void *volatile block = malloc(8);
    free(block);
    free(block);
    return 2;
}
