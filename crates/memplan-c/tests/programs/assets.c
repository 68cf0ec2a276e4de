// Packs, slots and the loader. It runs beside art.pack, its art.h, and newer.pack, which has one more
// image. The pack is described in tests/c/assets.rs.

#include "art.h"
#include "support.h"

#define TILE 128
#define BLOCK 1024

static const memplan_spec ASSET_REGIONS[] = {
    {.name = "assets", .kind = MEMPLAN_ARENA, .budget = 256 * KIB},
    {.name = "tiny", .kind = MEMPLAN_ARENA, .budget = 2 * KIB},
    {.name = "heap", .kind = MEMPLAN_HEAP, .budget = 4 * KIB},
};
static const memplan_plan ASSET_PLAN = {
    .name = "game", .total = 512 * KIB, .regions = ASSET_REGIONS, .count = COUNT(ASSET_REGIONS)};

static memplan_map *map;
static memplan_region *arena;
static unsigned char *art;
static size_t art_size;

static unsigned char *slurp(const char *path, size_t *size) {
    static unsigned char room[2][64 * KIB];
    static int used;
    unsigned char *bytes = room[used++];
    FILE *file = fopen(path, "rb");
    CHECK(file);
    bytes += -(uintptr_t)bytes % 64;
    *size = fread(bytes, 1, 60 * KIB, file);
    CHECK(feof(file) && fclose(file) == 0);
    return bytes;
}

static memplan_pack *open_art(void) {
    memplan_pack *pack = memplan_pack_open(arena, art, art_size, ART_FINGERPRINT, 4);
    CHECK(pack);
    return pack;
}

// Tile `x` of the wall has the red x, and a green that is each pixel's place in the tile.
static bool is_wall_tile(const unsigned char *tile, unsigned x) {
    for (unsigned pixel = 0; pixel < 64; pixel++)
        if ((tile[2 * pixel] | tile[2 * pixel + 1] << 8) != (int)(x << 11 | pixel << 5)) return false;
    return true;
}

static int read_file(void *file, uint32_t offset, void *out, size_t size) {
    bool is_read = fseek(file, offset, SEEK_SET) == 0 && fread(out, 1, size, file) == size;
    return is_read ? MEMPLAN_IO_OK : MEMPLAN_IO_FAILED;
}

static void the_directory(void) {
    memplan_pack *pack = open_art();
    memplan_image image;
    memplan_group group;
    memplan_blob blob;
    char name[MEMPLAN_NAME_BYTES], start[3];
    uint32_t number;
    size_t size;

    OK(memplan_pack_verify(pack));
    CHECK(memplan_pack_count(pack, MEMPLAN_IMAGES) == ART_NUM_IMAGES);
    OK(memplan_pack_find(pack, MEMPLAN_IMAGES, "wall", &number));
    CHECK(number == ART_IMAGE_WALL);
    OK(memplan_pack_get_name(pack, MEMPLAN_GROUPS, ART_GROUP_TITLE, name, sizeof name));
    OK(memplan_pack_get_name(pack, MEMPLAN_GROUPS, ART_GROUP_TITLE, start, sizeof start));
    CHECK(!strcmp(name, "title") && !strcmp(start, "ti"));
    OK(memplan_pack_get_image(pack, ART_IMAGE_WALL, &image));
    CHECK(image.group == ART_GROUP_CAVE && image.width == 160 && image.columns == 20 && image.first_tile == -1);
    OK(memplan_pack_get_image(pack, ART_IMAGE_LOGO, &image));
    CHECK(image.group == ART_GROUP_TITLE && image.frames == 2 && image.first_tile == 0);
    OK(memplan_pack_get_group(pack, ART_GROUP_CAVE, &group));
    CHECK(group.tiles == 20 && group.format == MEMPLAN_RGB565 && group.key_colour == -1);
    OK(memplan_pack_get_blob(pack, ART_BLOB_TUNE, &blob));
    CHECK(blob.group == ART_GROUP_TITLE && blob.size == 5 && blob.align == 64);
    CHECK(memplan_pack_blob_bytes(pack, ART_BLOB_TUNE, &size) == art + blob.offset && size == 5);
    CHECK(!memcmp(art + blob.offset, "CDEFG", 5));

    FAILS(memplan_pack_find(pack, MEMPLAN_BLOBS, "wall", &number), MEMPLAN_NOT_FOUND, "`wall`: the pack has no such blob");
    FAILS(memplan_pack_find(pack, 4, "wall", &number), MEMPLAN_BAD_ARGUMENT, "no table 4");
    FAILS(memplan_pack_get_image(pack, ART_NUM_IMAGES, &image), MEMPLAN_NOT_FOUND, "no such image");
    FAILS(memplan_pack_get_image(pack, 0, NULL), MEMPLAN_BAD_ARGUMENT, "`image` is null");
    FAILS(memplan_pack_get_image(NULL, 0, &image), MEMPLAN_BAD_ARGUMENT, "`pack` is null");
    FAILS(memplan_pack_read_blob(pack, ART_BLOB_TUNE, 3, name, 3), MEMPLAN_BAD_ARGUMENT, "out of range");
    FAILS(memplan_pack_read_blob(pack, ART_BLOB_TUNE, 0, NULL, 3), MEMPLAN_BAD_ARGUMENT, "`out` is null");
}

static void animations(const char *path) {
    size_t size;
    FILE *file = fopen(path, "rb");
    memplan_store store = {.user = file, .read = read_file};
    memplan_pack *pack;
    memplan_animation animation;
    uint32_t walk, hero, frame, milliseconds;

    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    store.size = (uint32_t)ftell(file);
    pack = memplan_pack_open_store(arena, &store, MEMPLAN_ANY_PACK, 1);
    OK(memplan_pack_find(pack, MEMPLAN_ANIMATIONS, "hero/walk", &walk));
    OK(memplan_pack_find(pack, MEMPLAN_IMAGES, "hero", &hero));
    OK(memplan_pack_get_animation(pack, walk, &animation));
    CHECK(animation.image == hero && animation.steps == 4 && animation.milliseconds == 120 && animation.is_looping);
    OK(memplan_pack_animation_frame(pack, walk, 120 + 20, &frame));
    CHECK(frame == 2);
    OK(memplan_pack_animation_step(pack, walk, 2, &frame, &milliseconds));
    CHECK(frame == 3 && milliseconds == 40);
    FAILS(memplan_pack_animation_step(pack, walk, 4, &frame, NULL), MEMPLAN_BAD_ARGUMENT, "the step");
    fclose(file);

    file = fopen("art.pack", "rb");
    store.user = file, store.size = (uint32_t)art_size;
    pack = memplan_pack_open_store(arena, &store, ART_FINGERPRINT, 1);
    char tune[3];
    OK(memplan_pack_read_blob(pack, ART_BLOB_TUNE, 1, tune, 3));
    CHECK(!memcmp(tune, "DEF", 3));
    GIVES_NULL(memplan_pack_blob_bytes(pack, ART_BLOB_TUNE, &size), MEMPLAN_UNSUPPORTED, "memplan_pack_read_blob");
    fclose(file);

    store.user = file = fopen("art.pack", "ab");
    GIVES_NULL(memplan_pack_open_store(arena, &store, 0, 1), MEMPLAN_STORE_FAILED, "failed to read");
    fclose(file);
}

static void count_fault(void *count, const memplan_fault *fault) {
    CHECK(fault->problem == MEMPLAN_PROBLEM_FULL && strstr(fault->file, "assets.c"));
    ++*(int *)count;
}

static void bad_packs(void) {
    size_t size;
    unsigned char *newer = slurp("newer.pack", &size);
    memplan_region *tiny = memplan_find(map, "tiny");
    memplan_store nothing = {.size = 100};
    int faults = 0;

    GIVES_NULL(memplan_pack_open(arena, newer, size, ART_FINGERPRINT, 1), MEMPLAN_STALE, "--c-header");
    CHECK(memplan_pack_open(arena, newer, size, MEMPLAN_ANY_PACK, 1));
    GIVES_NULL(memplan_pack_open(arena, art, art_size - 1, 0, 1), MEMPLAN_BAD_PACK, "truncated");
    GIVES_NULL(memplan_pack_open(arena, art + 1, art_size - 1, 0, 1), MEMPLAN_BAD_PACK, "not a memplan pack");
    GIVES_NULL(memplan_pack_open(arena, NULL, 10, 0, 1), MEMPLAN_BAD_ARGUMENT, "`bytes` is null");
    GIVES_NULL(memplan_pack_open(memplan_find(map, "heap"), art, art_size, 0, 1), MEMPLAN_WRONG_KIND, "needs an arena");
    GIVES_NULL(memplan_pack_open_store(arena, &nothing, 0, 1), MEMPLAN_BAD_ARGUMENT, "needs `bytes` or `read`");

    memplan_set_fault_handler(count_fault, &faults);
    GIVES_NULL(memplan_pack_open(tiny, art, art_size, 0, 4), MEMPLAN_FULL, "assets.c:");
    CHECK(faults == 1 && usage_of(tiny).failures == 1);
    GIVES_NULL(memplan_pack_open(tiny, art, art_size, 0, SIZE_MAX), MEMPLAN_FULL, "region `tiny` is full");
    GIVES_NULL(memplan_decoder_create(tiny), MEMPLAN_FULL, "region `tiny` is full");
    memplan_set_fault_handler(NULL, NULL);

    memcpy(newer + 1, art, art_size);
    GIVES_NULL(memplan_pack_blob_bytes(memplan_pack_open(arena, newer + 1, art_size, 0, 1), ART_BLOB_TUNE, &size),
               MEMPLAN_BAD_ARGUMENT, "at a multiple of 64");

    // Damage anywhere is found by opening or by verifying.
    for (size_t at = 0; at < art_size; at += 7) {
        OK(memplan_reset(arena));
        art[at] ^= 0x10;
        memplan_pack *pack = memplan_pack_open(arena, art, art_size, ART_FINGERPRINT, 1);
        CHECK((pack ? memplan_pack_verify(pack) : memplan_last_status()) == MEMPLAN_BAD_PACK);
        art[at] ^= 0x10;
    }
}

static int read_and_free(void *scratch, uint32_t offset, void *out, size_t size) {
    if (*(void **)scratch) OK(memplan_dealloc(arena, *(void **)scratch, 8 * KIB));
    *(void **)scratch = NULL;
    memcpy(out, art + offset, size);
    return MEMPLAN_IO_OK;
}

static void a_store_that_frees_from_the_arena(void) {
    void *scratch = memplan_alloc(arena, 8 * KIB, 0);
    memplan_store store = {.size = (uint32_t)art_size, .user = &scratch, .read = read_and_free};
    OK(memplan_pack_verify(memplan_pack_open_store(arena, &store, ART_FINGERPRINT, 1)));
}

static bool keep_tile(void *tiles, uint32_t index, const void *tile, size_t size) {
    CHECK(size == TILE);
    if (tiles) memcpy((char *)tiles + index * TILE, tile, size);
    return tiles != NULL;
}

static void call_back_in(void *pack, uint32_t x, uint32_t y, uint32_t address) {
    CHECK(x == 0 && y == 0 && address == 101);
    FAILS(memplan_pack_verify(pack), MEMPLAN_IN_USE, "a callback cannot use `pack`");
}

static void drawing_and_decoding(void) {
    memplan_pack *pack = open_art();
    memplan_decoder *decoder = memplan_decoder_create(arena);
    unsigned char tiles[20][TILE];
    uint32_t cells[2][4] = {{0}};
    memplan_screen screen = {.columns = 4, .rows = 2, .cells = &cells[0][0]};
    memplan_screen hardware = {.columns = 1, .rows = 1, .set = call_back_in, .user = pack};
    memplan_screen neither = {.columns = 1, .rows = 1};
    memplan_rect part = {.x = 7, .width = 2, .height = 1};

    OK(memplan_pack_decode(pack, ART_GROUP_CAVE, decoder, keep_tile, tiles));
    OK(memplan_pack_draw(pack, ART_IMAGE_WALL, 0, NULL, 100, &screen, -3, 1));
    for (unsigned x = 0; x < 4; x++) CHECK(cells[0][x] == 0 && is_wall_tile(tiles[cells[1][x] - 100], x + 3));
    OK(memplan_pack_draw(pack, ART_IMAGE_WALL, 0, &part, 100, &screen, 1, 0));
    CHECK(!cells[0][0] && is_wall_tile(tiles[cells[0][2] - 100], 8) && !cells[0][3]);

    OK(memplan_pack_draw(pack, ART_IMAGE_LOGO, 1, NULL, 100, &hardware, 0, 0));
    FAILED(MEMPLAN_IN_USE, "callback");
    FAILS(memplan_pack_draw(pack, ART_IMAGE_LOGO, 2, NULL, 0, &screen, 0, 0), MEMPLAN_BAD_ARGUMENT, "the frame");
    FAILS(memplan_pack_draw(pack, 0, 0, NULL, 0, &neither, 0, 0), MEMPLAN_BAD_ARGUMENT, "`cells` or `set`");
    FAILS(memplan_pack_decode(pack, 0, decoder, keep_tile, NULL), MEMPLAN_WRITE_FAILED, "returned false");
}

// NOR flash with ECC that holds its user to the rules. Its power lasts for `power` more changes.
typedef struct {
    unsigned char bytes[16 * KIB];
    bool is_torn[16 * KIB];
} flash;

static long power = -1, syncs;
static bool is_away;

static int read_flash(void *chip, uint32_t offset, void *out, size_t size) {
    if (is_away) return MEMPLAN_IO_ABSENT;
    if (memchr(((flash *)chip)->is_torn + offset, true, size)) return MEMPLAN_IO_TORN;
    memcpy(out, ((flash *)chip)->bytes + offset, size);
    return MEMPLAN_IO_OK;
}

static int write_flash(void *chip, uint32_t offset, const void *bytes, size_t size) {
    unsigned char *place = ((flash *)chip)->bytes + offset;
    CHECK(offset % 4 == 0 && size % 4 == 0 && is_all(place, 0xFF, size));
    if (power == 0) return MEMPLAN_IO_FAILED;
    memcpy(place, bytes, --power ? size : size / 2);
    ((flash *)chip)->is_torn[offset + size / 2] = !power;
    return power ? MEMPLAN_IO_OK : MEMPLAN_IO_FAILED;
}

static int erase_flash(void *chip, uint32_t offset, size_t size) {
    CHECK(offset % BLOCK == 0 && size % BLOCK == 0);
    if (power == 0) return MEMPLAN_IO_FAILED;
    memset(((flash *)chip)->bytes + offset, 0xFF, --power ? size : size / 2);
    memset(((flash *)chip)->is_torn + offset, !power, size);
    return power ? MEMPLAN_IO_OK : MEMPLAN_IO_FAILED;
}

static int sync_flash(void *chip) {
    (void)chip, syncs++;
    return MEMPLAN_IO_OK;
}

static memplan_store on_flash(flash *chip) {
    return (memplan_store){.size = sizeof chip->bytes, .write_size = 4, .erase_size = BLOCK, .user = chip,
                           .read = read_flash, .write = write_flash, .erase = erase_flash, .sync = sync_flash};
}

static const memplan_geometry GEOMETRY = {.tiles_per_slot = 32, .group_padding = 4, .groups_per_slot = 2,
                                          .slots = 4, .banks = 1, .slots_per_game = 2};
static const uint32_t TITLE[] = {ART_GROUP_TITLE}, CAVE[] = {ART_GROUP_CAVE}, BOTH[] = {ART_GROUP_TITLE, ART_GROUP_CAVE};
static flash chips[2];

static void expect_the_wall(memplan_pack *pack, memplan_devices *devices, size_t device) {
    memplan_group cave;
    uint32_t base, cells[20];
    memplan_screen screen = {.columns = 20, .rows = 1, .cells = cells};
    unsigned char tile[TILE];
    OK(memplan_pack_get_group(pack, ART_GROUP_CAVE, &cave));
    OK(memplan_device_find(devices, device, &cave, &base));
    OK(memplan_pack_draw(pack, ART_IMAGE_WALL, 0, NULL, base, &screen, 0, 0));
    for (unsigned x = 0; x < 20; x++) {
        OK(memplan_device_read_tiles(devices, device, cells[x], tile, TILE));
        CHECK(is_wall_tile(tile, x));
    }
}

static void loading(void) {
    static unsigned char tiles[16 * KIB], index[16 * KIB];
    const memplan_device_spec specs[] = {
        {.name = "cube", .tiles = {.bytes = tiles, .size = memplan_tile_store_bytes(&GEOMETRY)},
         .index = {.bytes = index, .size = memplan_index_store_bytes(&GEOMETRY)}},
        {.tiles = on_flash(&chips[0]), .index = on_flash(&chips[1])},
    };
    const memplan_slot_list first[] = {{TITLE, 1}, {NULL, 0}}, second[] = {{NULL, 0}, {CAVE, 1}};
    memplan_pack *pack = open_art();
    memplan_devices *devices = memplan_devices_open(arena, &GEOMETRY, specs, 2);
    memplan_loader *loader = memplan_loader_create(arena, devices, 600, 60);
    memplan_progress progress;
    memplan_group cave;
    memplan_slot slot;
    uint32_t base;
    char report[4 * KIB];

    OK(memplan_pack_get_group(pack, ART_GROUP_CAVE, &cave));
    FAILS(memplan_loader_start(loader, pack, second, 2), MEMPLAN_BAD_ARGUMENT, "is not bound");
    OK(memplan_loader_bootstrap(loader, pack, "dungeon", first, 2));
    FAILS(memplan_device_find(devices, 0, &cave, &base), MEMPLAN_NOT_FOUND, "does not hold");

    OK(memplan_loader_start(loader, pack, second, 2));
    OK(memplan_loader_poll(loader, 1000, &progress));
    CHECK(progress.state == MEMPLAN_LOAD_LOADING && progress.sent == 10 && !strcmp(progress.group, "cave"));
    CHECK(progress.total == 2 * cave.stream_bytes);
    is_away = true;
    while (progress.state == MEMPLAN_LOAD_LOADING) OK(memplan_loader_poll(loader, 1000, &progress));
    CHECK(progress.state == MEMPLAN_LOAD_WAITING);
    OK(memplan_loader_get_progress(loader, 0, &progress));
    CHECK(progress.state == MEMPLAN_LOAD_DONE);
    FAILS(memplan_device_find(devices, 1, &cave, &base), MEMPLAN_ABSENT, "device 1");
    FAILS(memplan_device_reconnect(devices, 1), MEMPLAN_ABSENT, "away");
    is_away = false;
    do OK(memplan_loader_poll(loader, 1000, &progress));
    while (progress.state != MEMPLAN_LOAD_DONE);
    expect_the_wall(pack, devices, 0);
    expect_the_wall(pack, devices, 1);
    CHECK(syncs > 0);

    OK(memplan_device_get_slot(devices, 0, 1, &slot));
    CHECK(slot.used == 20 && slot.groups == 1 && slot.virtual_slot == 1 && !strcmp(slot.game, "dungeon"));
    memplan_report_to_buffer(map, report, sizeof report);
    CHECK(strstr(report, "cube") && strstr(report, "3,072"));

    // The next launch sends nothing.
    devices = memplan_devices_open(arena, &GEOMETRY, specs, 2);
    OK(memplan_devices_bind(devices, "dungeon", 2));
    expect_the_wall(pack, devices, 1);
    memplan_report_to_buffer(map, report, sizeof report);
    CHECK(!strstr(strstr(report, "cube") + 1, "cube"));
    OK(memplan_device_erase(devices, 1, 1));
    FAILS(memplan_device_find(devices, 1, &cave, &base), MEMPLAN_NOT_FOUND, "does not hold");

    loader = memplan_loader_create(arena, devices, 0, 0);
    OK(memplan_loader_start(loader, pack, second, 2));
    OK(memplan_loader_cancel(loader));
    OK(memplan_loader_poll(loader, 1000, &progress));
    CHECK(progress.state == MEMPLAN_LOAD_IDLE && progress.sent == 0);

    const memplan_slot_list missing[] = {{NULL, 1}}, unknown[] = {{(uint32_t[]){ART_NUM_GROUPS}, 1}}, three[3] = {{NULL, 0}};
    const memplan_geometry zeros = {0}, sifteo = MEMPLAN_SIFTEO;
    const memplan_device_spec read_only = {.tiles = {.size = KIB, .read = read_flash}};
    FAILS(memplan_loader_start(loader, pack, missing, 1), MEMPLAN_BAD_ARGUMENT, "`groups` is null");
    FAILS(memplan_loader_start(loader, pack, unknown, 1), MEMPLAN_NOT_FOUND, "no such group");
    FAILS(memplan_loader_bootstrap(loader, pack, "other", three, 3), MEMPLAN_BAD_PLAN, "3 slots");
    FAILS(memplan_device_erase(devices, 2, 0), MEMPLAN_BAD_ARGUMENT, "no device 2");
    GIVES_NULL(memplan_loader_create(arena, devices, 0, 60), MEMPLAN_BAD_ARGUMENT, "both rates");
    GIVES_NULL(memplan_devices_open(arena, &zeros, specs, 1), MEMPLAN_BAD_PLAN, "positive multiple");
    GIVES_NULL(memplan_devices_open(arena, &sifteo, specs, 1), MEMPLAN_BAD_PLAN, "4,194,304 bytes of tiles");
    GIVES_NULL(memplan_devices_open(arena, &GEOMETRY, &read_only, 1), MEMPLAN_BAD_ARGUMENT, "`write` and `erase`");
}

static memplan_status boot(void) {
    const memplan_device_spec spec = {.tiles = on_flash(&chips[0]), .index = on_flash(&chips[1])};
    const memplan_slot_list list = {BOTH, 2};
    OK(memplan_reset(arena));
    memplan_pack *pack = open_art();
    memplan_devices *devices = memplan_devices_open(arena, &GEOMETRY, &spec, 1);
    CHECK(devices);
    memplan_status status = memplan_loader_bootstrap(memplan_loader_create(arena, devices, 0, 0), pack, "game", &list, 1);
    if (status == MEMPLAN_OK) expect_the_wall(pack, devices, 0);
    return status;
}

static void power_cuts(void) {
    long cut = 1;
    for (;; cut++) {
        memset(chips, 0, sizeof chips);
        power = cut;
        if (boot() == MEMPLAN_OK) break;
        FAILED(MEMPLAN_STORE_FAILED, "returned an error");
        power = -1;
        OK(boot());
    }
    CHECK(cut > 10);
}

int main(int count, char **arguments) {
    size_t size = memplan_bytes_needed(&ASSET_PLAN);
    void *buffer = malloc(size);
    CHECK(count == 2);
    map = memplan_create(&ASSET_PLAN, buffer, size);
    arena = memplan_find(map, "assets");
    art = slurp("art.pack", &art_size);

    the_directory();
    animations(arguments[1]);
    bad_packs();
    a_store_that_frees_from_the_arena();
    drawing_and_decoding();
    OK(memplan_reset(arena));
    loading();
    power_cuts();
    OK(memplan_destroy(map));
    free(buffer);
    return 0;
}
