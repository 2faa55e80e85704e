// The bounds-checked C functions of securec.h.
#pragma once

#include <cstdio>
#include <cstring>
#include <string>

using errno_t = int;
#define EOK 0
#define TILER_OUT_OF_RANGE 34

inline errno_t memset_s(void* target, size_t capacity, int value, size_t count)
{
    if (target == nullptr || count > capacity) {
        return TILER_OUT_OF_RANGE;
    }
    memset(target, value, count);
    return EOK;
}

inline errno_t memmove_s(void* target, size_t capacity, const void* source, size_t count)
{
    if (target == nullptr || source == nullptr || count > capacity) {
        return TILER_OUT_OF_RANGE;
    }
    memmove(target, source, count);
    return EOK;
}

inline errno_t memcpy_s(void* target, size_t capacity, const void* source, size_t count)
{
    return memmove_s(target, capacity, source, count);
}

inline errno_t strcpy_s(char* target, size_t capacity, const char* source)
{
    return memmove_s(target, capacity, source, strlen(source) + 1);
}

inline errno_t strcat_s(char* target, size_t capacity, const char* source)
{
    const size_t used = strnlen(target, capacity);
    return strcpy_s(target + used, capacity - used, source);
}

inline errno_t strncpy_s(char* target, size_t capacity, const char* source, size_t count)
{
    return strcpy_s(target, capacity, std::string(source, strnlen(source, count)).c_str());
}

#define sprintf_s(target, capacity, ...) snprintf(target, capacity, __VA_ARGS__)
#define snprintf_s(target, capacity, count, ...) snprintf(target, capacity, __VA_ARGS__)
#define vsnprintf_s(target, capacity, count, ...) vsnprintf(target, capacity, __VA_ARGS__)
