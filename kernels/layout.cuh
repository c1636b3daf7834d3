// Makes the compiler report a struct's fields. What is used after the user's source has a prefix, so that the
// user's macros leave it alone.
#pragma once

namespace cudalua {
namespace describe {

// What lies behind any const, pointer or array, and how many items a fixed-size array has.
template <class T> struct core_of {
  using cudalua_type = T;
  using item = T;
  enum : code { count = 1 };
};
template <class T> struct core_of<const T> : core_of<T> {};
template <class T> struct core_of<T *> {
  using cudalua_type = typename core_of<T>::cudalua_type;
  using item = T *;
  enum : code { count = 1 };
};
template <class T, int N> struct core_of<array<T, N>> : core_of<T *> { using item = array<T, N>; };
template <class T, size_t N> struct core_of<T[N]> : core_of<T> {
  enum : code { count = N * core_of<T>::count };
};
template <class T, size_t N> struct core_of<const T[N]> : core_of<T[N]> {};

template <int N, class T, class... Rest> struct nth : nth<N - 1, Rest...> {};
template <class T, class... Rest> struct nth<1, T, Rest...> : core_of<T> {};
template <int N, class... A> nth<N, A...> cudalua_parameter(void (*)(A...));

// What a variable is, or is an array of.
template <class T> struct cudalua_items { using cudalua_type = T; };
template <class T, size_t N> struct cudalua_items<T[N]> : cudalua_items<T> {};

template <class T> struct cudalua_field : core_of<T> {
  enum : code { cudalua_code = parameter<typename core_of<T>::item>::value, cudalua_count = core_of<T>::count };
};
struct cudalua_no_field {
  using cudalua_type = void;
  enum : code { cudalua_code = 0, cudalua_offset = 0, cudalua_count = 0 };
};
template <class T> struct cudalua_whole {
  enum : code { cudalua_code = element<T>::value };
};

} // namespace describe
} // namespace cudalua

#ifdef __CUDACC_RTC__
#define CUDALUA_OFFSET(T, name) (size_t) __INTADDR__(&((T *)0)->name)
#else
#define CUDALUA_OFFSET(T, name) __builtin_offsetof(T, name)
#endif

#define CUDALUA_FIELD(probe, name)                                                                                     \
  template <class cudalua_T, class = void> struct probe : cudalua::describe::cudalua_no_field {};                      \
  template <class cudalua_T>                                                                                           \
  struct probe<cudalua_T, decltype(void(sizeof(((cudalua_T *)0)->name)))>                                              \
      : cudalua::describe::cudalua_field<decltype(((cudalua_T *)0)->name)> {                                           \
    static constexpr unsigned long long cudalua_offset = CUDALUA_OFFSET(cudalua_T, name);                              \
  };

// Can a plain struct be initialised with this list? Each {} in it takes one member.
#define CUDALUA_TAKES(probe, ...)                                                                                      \
  template <class cudalua_T, class = void> struct probe {                                                              \
    enum { cudalua_holds = 0 };                                                                                        \
  };                                                                                                                   \
  template <class cudalua_T> struct probe<cudalua_T, decltype(void(cudalua_T{__VA_ARGS__}))> {                         \
    enum { cudalua_holds = __is_aggregate(cudalua_T) };                                                                \
  };
