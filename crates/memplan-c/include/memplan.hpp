// memplan for C++17: any region as a std::pmr::memory_resource, and scope guards.

#ifndef MEMPLAN_HPP
#define MEMPLAN_HPP

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <memory_resource>
#include <new>

#include "memplan.h"

namespace memplan {

// One region of a plan, since C++17 has no designated initialisers.
constexpr memplan_spec spec(const char *name, memplan_kind kind, std::size_t budget) noexcept {
    memplan_spec region{};
    region.name = name;
    region.kind = kind;
    region.budget = budget;
    return region;
}

// A pool of `count` objects of type T, which is a growing one if it has a parent.
template <class T>
constexpr memplan_spec pool_of(const char *name, std::size_t count,
                               const char *parent = nullptr) noexcept {
    memplan_spec pool = spec(name, parent ? MEMPLAN_GROWING_POOL : MEMPLAN_POOL, count);
    pool.size = sizeof(T);
    pool.align = alignof(T);
    pool.parent = parent;
    return pool;
}

// A plan of `total` bytes, which points to `regions`.
template <std::size_t Count>
constexpr memplan_plan plan(const char *name, std::size_t total,
                            const memplan_spec (&regions)[Count]) noexcept {
    memplan_plan whole{};
    whole.name = name;
    whole.total = total;
    whole.regions = regions;
    whole.count = Count;
    return whole;
}

// The plan would outlive a temporary array.
template <std::size_t Count>
memplan_plan plan(const char *, std::size_t, const memplan_spec (&&)[Count]) = delete;

// Serves pmr containers from a region. Their blocks are charged to the line that made the resource.
//
// A request that fails throws std::bad_alloc, or aborts where exceptions are off. A pool serves the
// requests that fit one of its objects, such as a list's nodes. Reserved bytes have no allocator of
// their own, so they are handed out in order and come back when the resource is destroyed. Give
// them to one resource at a time.
class resource final : public std::pmr::memory_resource {
public:
    explicit resource(memplan_region *region, const char *file = __builtin_FILE(),
                      int line = __builtin_LINE()) noexcept
        : region_(region), file_(file), line_(line) {
        memplan_usage usage;
        if (memplan_get_usage(region, &usage) == MEMPLAN_OK && usage.kind == MEMPLAN_RESERVED) {
            reserved_ = memplan_bytes(region, &reserved_size_);
        }
    }

    resource(const resource &) = delete;
    resource &operator=(const resource &) = delete;

    memplan_region *region() const noexcept { return region_; }

private:
    void *do_allocate(std::size_t size, std::size_t align) override {
        void *block = reserved_ ? cut(size, align)
                                : memplan_alloc_at(region_, size, align, file_, line_);
        if (!block) {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
            throw std::bad_alloc();
#else
            std::abort();
#endif
        }
        return block;
    }

    void do_deallocate(void *block, std::size_t size, std::size_t) override {
        if (!reserved_) {
            memplan_dealloc_at(region_, block, size, file_, line_);
        }
    }

    bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override {
        return this == &other;
    }

    void *cut(std::size_t size, std::size_t align) noexcept {
        void *block = std::align(align, size, reserved_, reserved_size_);
        if (block) {
            reserved_ = static_cast<char *>(block) + size;
            reserved_size_ -= size;
        }
        return block;
    }

    memplan_region *region_;
    const char *file_;
    int line_;
    // What is left of a reserved region.
    void *reserved_ = nullptr;
    std::size_t reserved_size_ = 0;
};

// Frees all that a stack allocates while the guard lives. Declare it before the containers that
// use the stack, so that they are destroyed first. Its bookmark outlasts it, so an older block comes
// back only with an earlier bookmark or a reset, and cannot be popped.
class [[nodiscard]] scope final {
public:
    explicit scope(memplan_region *stack, const char *file = __builtin_FILE(),
                   int line = __builtin_LINE()) noexcept
        : stack_(stack), file_(file), line_(line) {
        status_ = memplan_mark_at(stack, &bookmark_, file, line);
    }

    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

    ~scope() {
        if (status_ == MEMPLAN_OK) {
            memplan_rewind_at(stack_, bookmark_, file_, line_);
        }
    }

    // Anything but MEMPLAN_OK means that no bookmark was made, and so nothing will be freed.
    memplan_status status() const noexcept { return status_; }

private:
    memplan_region *stack_;
    const char *file_;
    int line_;
    memplan_bookmark bookmark_;
    memplan_status status_;
};

// Keeps a tag current on this thread while the guard lives.
class [[nodiscard]] tag_scope final {
public:
    explicit tag_scope(memplan_tag *tag, const char *file = __builtin_FILE(),
                       int line = __builtin_LINE()) noexcept {
        status_ = memplan_tag_enter_at(tag, &scope_, file, line);
    }

    tag_scope(const tag_scope &) = delete;
    tag_scope &operator=(const tag_scope &) = delete;

    ~tag_scope() {
        if (status_ == MEMPLAN_OK) {
            memplan_tag_leave(&scope_);
        }
    }

    // Anything but MEMPLAN_OK means that the tag was not entered.
    memplan_status status() const noexcept { return status_; }

private:
    memplan_tag_scope scope_;
    memplan_status status_;
};

}  // namespace memplan

#endif  // MEMPLAN_HPP
