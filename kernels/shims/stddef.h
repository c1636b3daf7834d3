// Stands in for <stddef.h>, and for the headers whose device functions are built in: <stdio.h>,
// <stdlib.h>, <string.h>, <assert.h> and their C++ forms.
#ifndef CUDALUA_SHIM_STDDEF_H
#define CUDALUA_SHIM_STDDEF_H

#ifndef offsetof
#ifdef __CUDACC_RTC__
#define offsetof(T, member) ((size_t)__INTADDR__(&((T *)0)->member))
#else
#define offsetof(T, member) __builtin_offsetof(T, member)
#endif
#endif

// The C library's <stdlib.h> brings these along, and much CUDA code relies on it.
#if !defined(ushort) && !defined(uint) && !defined(ulong)
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
#endif

namespace std {
using ::abs, ::free, ::malloc, ::memcpy, ::memset, ::printf, ::ptrdiff_t, ::size_t;
}

#endif
