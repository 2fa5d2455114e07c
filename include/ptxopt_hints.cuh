// Hints for ptxopt, in CUDA C++. Each is an expression with its argument's value, evaluated once,
// and works in host code and without ptxopt.
//
//   if (PTXOPT_UNLIKELY(cond))  Few warps have any lane for which cond is true.
//   if (PTXOPT_LIKELY(cond))    Few warps have any lane for which cond is false.
//   PTXOPT_UNIFORM(value)       All 32 lanes of a warp have the same value, a number, bool or enum.
//
// A wrong PTXOPT_UNLIKELY or PTXOPT_LIKELY only costs time. PTXOPT_UNIFORM is a promise: if it is
// false, the behaviour is undefined.
#ifndef PTXOPT_HINTS_CUH
#define PTXOPT_HINTS_CUH

#ifdef __CUDACC__

#include <string.h>

#include <type_traits>

// The hints travel as comments in inline PTX, which compilers copy and ptxas ignores.
namespace ptxopt_detail {

__host__ __device__ __forceinline__ bool rarely(bool outcome) {
#ifdef __CUDA_ARCH__
    asm volatile("// ptxopt: rare");
#endif
    return outcome;
}

template <class T> __host__ __device__ __forceinline__ T uniform(T value) {
    static_assert((std::is_arithmetic<T>::value || std::is_enum<T>::value) && sizeof(T) <= 8,
                  "PTXOPT_UNIFORM takes a number, bool or enum; for a pointer, mark its index");
#ifdef __CUDA_ARCH__
    if (sizeof(T) == 8) {
        unsigned long long bits = 0;
        memcpy(&bits, &value, sizeof(T));
        asm volatile("mov.b64 %0, %1; // ptxopt: uniform" : "=l"(bits) : "l"(bits));
        memcpy(&value, &bits, sizeof(T));
    } else {
        unsigned bits = 0;
        memcpy(&bits, &value, sizeof(T) < 4 ? sizeof(T) : 4);
        asm volatile("mov.b32 %0, %1; // ptxopt: uniform" : "=r"(bits) : "r"(bits));
        memcpy(&value, &bits, sizeof(T) < 4 ? sizeof(T) : 4);
    }
#endif
    return value;
}

} // namespace ptxopt_detail

#define PTXOPT_UNLIKELY(...) ((__VA_ARGS__) ? ::ptxopt_detail::rarely(true) : false)
#define PTXOPT_LIKELY(...) ((__VA_ARGS__) ? true : ::ptxopt_detail::rarely(false))
#define PTXOPT_UNIFORM(...) (::ptxopt_detail::uniform(__VA_ARGS__))

#else

#define PTXOPT_UNLIKELY(...) (!!(__VA_ARGS__))
#define PTXOPT_LIKELY(...) (!!(__VA_ARGS__))
#define PTXOPT_UNIFORM(...) (__VA_ARGS__)

#endif
#endif
