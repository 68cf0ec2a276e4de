#include <cstdlib>
#include <vector>

#define APART __attribute__((noinline))

void *volatile kept;

struct FMemory {
    APART static void *Malloc(size_t size) { return kept = malloc(size); }
};
struct Memory {
    APART static void *alloc_static(size_t size) { return kept = malloc(size); }
};
APART void *Mem_Alloc(size_t size) { return kept = malloc(size); }
APART void *Z_TagMalloc(size_t size) { return kept = malloc(size); }
APART void *Mem_Get(size_t size) { return kept = malloc(size); }

template <class T> struct Array {
    T *items = nullptr;
    APART void reserve(size_t count) { kept = items = (T *)realloc(items, count * sizeof(T)); }
};

namespace art {
namespace {
struct Mipmaps {
    struct Level { int width; } first;
    __attribute__((always_inline)) void add() { kept = malloc(80000); } // mipmaps
};
}

APART void load(int) {
    FMemory::Malloc(10000);
    Memory::alloc_static(20000);
    Mem_Alloc(30000);
    Z_TagMalloc(40000);
    Mem_Get(50000);
    Array<char>().reserve(60000);
    std::vector<char> pixels(70000); // pixels
    kept = pixels.data();
    Mipmaps().add();
    []() __attribute__((always_inline)) { kept = malloc(90000); }(); // lambda
}
}

int main(int count, char **) {
    art::load(count);
    return 0;
}
