// The C++ header: pmr containers on each kind of region, and the scope guard.

#include <list>
#include <map>
#include <memplan.hpp>
#include <string>
#include <vector>

#include "support.h"

namespace {

struct alignas(16) node {
    char bytes[32];
};

constexpr memplan_spec regions[] = {
    memplan::spec("frame", MEMPLAN_ARENA, 64 * KIB),
    memplan::spec("menus", MEMPLAN_STACK, 64 * KIB),
    memplan::spec("scripts", MEMPLAN_HEAP, 64 * KIB),
    memplan::spec("libraries", MEMPLAN_SHARED_HEAP, 64 * KIB),
    memplan::spec("music", MEMPLAN_RESERVED, 64 * KIB),
    memplan::pool_of<node>("actors", 10),
    memplan::pool_of<node>("nodes", 10, "scripts"),
};

template <class Body>
bool runs_out(Body body) {
    try {
        body();
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

void containers_stay_in_budget(memplan_region *region) {
    memplan::resource memory(region);
    std::pmr::map<int, std::pmr::string> names(&memory);
    std::pmr::vector<double> samples(&memory);
    for (int number = 0; number < 100; number++) {
        names.emplace(number, std::string(40, 'x') + std::to_string(number));
        samples.push_back(number);
    }
    CHECK(usage_of(region).used > 4000 && is_aligned(memory.allocate(1, 512), 512));
    CHECK(runs_out([&] { samples.resize(64 * KIB); }));
    CHECK(samples.at(99) == 99 && names.at(7).back() == '7');
}

void a_pool_serves_nodes(memplan_region *pool) {
    memplan::resource memory(pool);
    std::pmr::list<int> numbers(10, 1, &memory);
    CHECK(runs_out([&] { numbers.push_back(2); }));
    numbers.pop_front();
    numbers.push_back(2);
    numbers.clear();
    CHECK(usage_of(pool).used == 0 && usage_of(pool).peak == 10 * sizeof(node));
}

void a_scope_rewinds_even_on_an_exception(memplan_region *stack) {
    OK(memplan_reset(stack));
    const int line = __LINE__ + 1;
    memplan::resource memory(stack);
    {
        memplan::scope outer(stack);
        CHECK(outer.status() == MEMPLAN_OK && memplan_alloc(stack, 100, 1));
        CHECK(runs_out([&] {
            memplan::scope inner(stack);
            std::pmr::list<int> endless(&memory);
            for (;;) endless.push_back(0);
        }));
        FAILED(MEMPLAN_FULL, ("pmr.cpp:" + std::to_string(line)).c_str());
        CHECK(usage_of(stack).used == 100);
    }
    CHECK(usage_of(stack).used == 0);
}

void a_tag_is_left_with_its_guard(memplan_region *heap) {
    static char buffer[8 * KIB];
    memplan_tag_spec spec{};
    spec.name = "ui";
    memplan_tag *tag = memplan_tag_create(&spec, buffer, sizeof buffer);
    {
        memplan::tag_scope scope(tag);
        CHECK(scope.status() == MEMPLAN_OK && memplan_malloc(heap, 10));
    }
    memplan_figures figures;
    CHECK(memplan_malloc(heap, 20) && !memplan_tag_get_figures(tag, &figures) && figures.used == 10);
}

}  // namespace

int main() {
    const memplan_plan plan = memplan::plan("game", 512 * KIB, regions);
    const std::size_t size = memplan_bytes_needed(&plan);
    const std::unique_ptr<char[]> buffer(new char[size]);
    memplan_map *map = memplan_create(&plan, buffer.get(), size);
    memplan_set_fault_handler(ignore_fault, nullptr);

    for (const memplan_spec &spec : regions) {
        (spec.size ? a_pool_serves_nodes : containers_stay_in_budget)(memplan_find(map, spec.name));
    }
    a_scope_rewinds_even_on_an_exception(memplan_find(map, "menus"));
    CHECK(memplan::scope(memplan_find(map, "scripts")).status() == MEMPLAN_WRONG_KIND);
    a_tag_is_left_with_its_guard(memplan_find(map, "scripts"));
    OK(memplan_verify_map(map));
    OK(memplan_destroy(map));
}
