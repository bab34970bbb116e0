/* Set-up and tear-down that run a cmocka test under a cap on address space. */
#ifndef TESTS_MEMORY_CAP_H
#define TESTS_MEMORY_CAP_H

#include <malloc.h>
#include <sys/resource.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MAPS_TERABYTES
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define MAPS_TERABYTES
#endif
#endif

static inline int limit_address_space(rlim_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0)
        return -1;
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    return setrlimit(RLIMIT_AS, &limit);
}

static inline int cap_memory(void **state)
{
    (void)state;
#ifdef MAPS_TERABYTES
    return 0;
#else
    mallopt(M_ARENA_MAX, 1); /* or each thread reserves 64 MiB */
    return limit_address_space((rlim_t)512 << 20);
#endif
}

static inline int uncap_memory(void **state)
{
    (void)state;
    return limit_address_space(RLIM_INFINITY);
}

#endif
