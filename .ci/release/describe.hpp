// Prints C declarations as the compiler understands them, whatever their spelling in the header.

#include <cxxabi.h>

#include <cstddef>
#include <cstdio>
#include <typeinfo>

// Through a pointer, so that `const` is kept and an opaque type will do.
template <class T>
const char *pointer_to() {
    return abi::__cxa_demangle(typeid(T *).name(), nullptr, nullptr, nullptr);
}

#define FUNCTION(name) std::printf("&%s is %s\n", #name, pointer_to<decltype(name)>())
#define TYPE(name) std::printf("%s* is %s\n", #name, pointer_to<name>())
#define VALUE(name) std::printf("%s = %lld\n", #name, static_cast<long long>(name))
#define LAYOUT(name) std::printf("%s has %zu B, aligned to %zu\n", #name, sizeof(name), alignof(name))
#define FIELD(type, name) \
    std::printf("&%s.%s is %s at %zu\n", #type, #name, pointer_to<decltype(type::name)>(), offsetof(type, name))
