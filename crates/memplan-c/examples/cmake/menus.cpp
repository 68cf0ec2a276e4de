// Nested menus in C++: standard containers on a stack, and a scope for each menu.

#include <cstdio>
#include <memplan.hpp>
#include <string>
#include <vector>

static void open_menu(memplan::resource &ui, int depth) {
    memplan::scope scope(ui.region());
    std::pmr::vector<std::pmr::string> items(&ui);
    for (int item = 0; item < 5; item++) items.emplace_back("an item with a rather long label");
    if (depth < 3) open_menu(ui, depth + 1);
}

int main() {
    const memplan_spec regions[] = {memplan::spec("ui", MEMPLAN_STACK, 8192)};
    const memplan_plan plan = memplan::plan("menus", 8192, regions);
    std::vector<char> buffer(memplan_bytes_needed(&plan));
    memplan_map *map = memplan_create(&plan, buffer.data(), buffer.size());
    if (!map) {
        std::fprintf(stderr, "%s\n", memplan_last_error());
        return 1;
    }

    memplan::resource ui(memplan_find(map, "ui"));
    open_menu(ui, 1);

    memplan_report(map, memplan_write_stream, stdout);
    memplan_destroy(map);
}
