// The fault handler, the report, leaks and verify, and the lines that they name.

#include "support.h"

typedef struct {
    char bytes[4096];
    size_t size;
} text;

static bool append(void *user, const char *bytes, size_t size) {
    text *out = user;
    CHECK(out->size + size < sizeof out->bytes);
    memcpy(out->bytes + out->size, bytes, size);
    out->bytes[out->size += size] = 0;
    return true;
}

static bool names_line(const char *message, int line) {
    char site[1024];
    snprintf(site, sizeof site, "%s:%d", __FILE__, line);
    return strstr(message, site);
}

static int faults, asking_line;

static void on_full(void *map, const memplan_fault *fault) {
    text report = {"", 0};
    faults++;
    CHECK(fault->problem == MEMPLAN_PROBLEM_FULL && !fault->is_fatal && !fault->damage);
    CHECK(strcmp(fault->region, "frame") == 0 && strcmp(fault->file, __FILE__) == 0);
    CHECK(fault->line == asking_line && names_line(fault->message, asking_line));
    CHECK(fault->requested == 2000 && fault->free == 1096 && fault->budget == 4096);
    OK(memplan_report(map, append, &report));
    CHECK(strstr(report.bytes, "3,000"));
}

static void a_full_region_tells_the_handler(memplan_map *map) {
    memplan_region *frame = memplan_find(map, "frame");
    memplan_set_fault_handler(on_full, map);
    int holding_line = (memplan_alloc(frame, 3000, 1), __LINE__);
    CHECK((asking_line = __LINE__, !memplan_alloc(frame, 2000, 1)));
    CHECK(faults == 1 && names_line(memplan_last_error(), asking_line));
    CHECK(names_line(memplan_last_error(), holding_line) == memplan_is_checked());
}

static void fail_again(void *region, const memplan_fault *fault) {
    faults += !fault->is_fatal && !memplan_alloc(region, SIZE_MAX, 1);
}

static void a_handler_does_not_hear_of_its_own_faults(memplan_map *map) {
    memplan_set_fault_handler(fail_again, memplan_find(map, "rooms"));
    GIVES_NULL(memplan_malloc(memplan_find(map, "menus"), 99999), MEMPLAN_FULL, "`menus`");
    CHECK(faults == 2);
    memplan_set_fault_handler(NULL, NULL);
}

static void the_report_fits_any_buffer(memplan_map *map) {
    text whole = {"", 0};
    char buffer[sizeof whole.bytes];
    CHECK(memplan_alloc(memplan_find(map, "scripts"), 4992, 0));
    OK(memplan_report(map, append, &whole));
    for (size_t index = 0; index < COUNT(REGIONS); index++) {
        CHECK(strstr(whole.bytes, REGIONS[index].name));
    }
    CHECK(strstr(whole.bytes, "4,992") && memplan_report_to_buffer(map, NULL, 0) == whole.size);
    CHECK(memplan_report_to_buffer(map, buffer, sizeof buffer) == whole.size);
    CHECK(strcmp(buffer, whole.bytes) == 0);
    CHECK(memplan_report_to_buffer(map, buffer, 5) == whole.size && strlen(buffer) == 4);
}

static void leaks_name_their_owners(memplan_map *map) {
    memplan_region *libraries = memplan_find(map, "libraries");
    text leaks = {"", 0};
    int line = 0;
    if (!memplan_is_checked()) {
        FAILS(memplan_leaks(libraries, append, &leaks), MEMPLAN_UNSUPPORTED, "checked build");
        return;
    }
    OK(memplan_leaks(libraries, append, &leaks));
    CHECK(leaks.size == 0);
    for (int count = 0; count < 3; count++) line = (memplan_alloc(libraries, 100, 0), __LINE__);
    OK(memplan_leaks(libraries, append, &leaks));
    CHECK(strstr(leaks.bytes, "300 B in 3 blocks") && names_line(leaks.bytes, line));
}

static void verify_returns_what_it_finds(memplan_map *map) {
    memplan_region *actors = memplan_find(map, "actors");
    memplan_handle handle;
    int line = __LINE__ + 1;
    actor *gone = memplan_insert(actors, &handle);
    OK(memplan_remove(actors, handle));
    gone->health = 12345;
    FAILS(memplan_verify(actors), MEMPLAN_CORRUPT, "region `actors`");
    FAILS(memplan_verify_map(map), MEMPLAN_CORRUPT, "region `actors`");
    CHECK(names_line(memplan_last_error(), line) == memplan_is_checked());
}

int main(void) {
    memplan_map *map = new_map();
    a_full_region_tells_the_handler(map);
    a_handler_does_not_hear_of_its_own_faults(map);
    the_report_fits_any_buffer(map);
    leaks_name_their_owners(map);
    verify_returns_what_it_finds(map);
    return 0;
}
