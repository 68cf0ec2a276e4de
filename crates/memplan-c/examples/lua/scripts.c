// Lua in a heap of the map. A script that outgrows it gets Lua's own error, and the game goes on.
//
//     cc scripts.c $(pkg-config --cflags --libs memplan-static lua5.4)

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <memplan.h>
#include <stdio.h>
#include <stdlib.h>

static const memplan_spec regions[] = {
    {.name = "scripts", .kind = MEMPLAN_HEAP, .budget = 256 * 1024},
};
static const memplan_plan plan = {.name = "game", .total = 256 * 1024, .regions = regions, .count = 1};

// Lua remembers each block's size, so its blocks need no header.
static void *allocate(void *heap, void *block, size_t old_size, size_t new_size) {
    if (new_size > 0) return memplan_resize(heap, block, old_size, new_size, 0);
    memplan_dealloc(heap, block, old_size);
    return NULL;
}

// Lua answers a refusal by collecting garbage and asking again, so one is no news.
static void on_fault(void *user, const memplan_fault *fault) {
    (void)user;
    if (fault->is_fatal) fprintf(stderr, "%s\n", fault->message);
}

static void run(lua_State *lua, const char *name, const char *script) {
    int status = luaL_loadstring(lua, script);
    if (status == LUA_OK) status = lua_pcall(lua, 0, 1, 0);
    printf("%s: %s\n", name, lua_tostring(lua, -1));
    if (status == LUA_ERRMEM) printf("%s\n", memplan_last_error());
    lua_pop(lua, 1);
}

int main(void) {
    size_t size = memplan_bytes_needed(&plan);
    void *buffer = malloc(size);
    memplan_map *map = memplan_create(&plan, buffer, size);
    memplan_set_fault_handler(on_fault, NULL);
    lua_State *lua = map ? lua_newstate(allocate, memplan_find(map, "scripts")) : NULL;
    if (!lua) {
        fprintf(stderr, "%s\n", memplan_last_error());
        return 1;
    }
    luaL_openlibs(lua);

    run(lua, "greeter", "return ('welcome'):upper()");
    run(lua, "hoarder", "local loot = {} while true do loot[#loot + 1] = {gold = #loot} end");
    run(lua, "shopkeeper", "local t = {} for i = 1, 1000 do t[i] = {i} end return #t .. ' in stock'");

    lua_close(lua);
    memplan_report(map, memplan_write_stream, stdout);
    memplan_destroy(map);
    free(buffer);
    return 0;
}
