// Runs of elements that one instruction loads or stores.
#pragma once

namespace cudalua {

template <class T, int N> struct alignas(N == 1 ? alignof(T) : N * sizeof(T)) pack { T item[N]; };

template <int N, class T> bool is_aligned(const T *data) { return (size_t)data % alignof(pack<T, N>) == 0; }

inline long long thread_number() { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }

} // namespace cudalua
