// Stands in for <utility>, and for the min, max and clamp of <algorithm>. move and forward are built in.
#ifndef CUDALUA_SHIM_UTILITY_H
#define CUDALUA_SHIM_UTILITY_H
#include "shims/type_traits.h"

namespace std {

template <class T, class Value = T> constexpr T exchange(T &place, Value &&value) {
  T old = std::move(place);
  place = std::forward<Value>(value);
  return old;
}
template <class T> constexpr void swap(T &a, T &b) { b = std::exchange(a, std::move(b)); }
template <class T, size_t N> constexpr void swap(T (&a)[N], T (&b)[N]) {
  for (size_t i = 0; i < N; i++) swap(a[i], b[i]);
}
template <class T> constexpr const T &as_const(T &value) noexcept { return value; }

template <class T> constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; }
template <class T> constexpr const T &clamp(const T &value, const T &low, const T &high) {
  return value < low ? low : high < value ? high : value;
}

template <class A, class B> struct pair {
  using first_type = A;
  using second_type = B;
  A first;
  B second;
  constexpr pair() : first(), second() {}
  constexpr pair(const A &first, const B &second) : first(first), second(second) {}
  template <class C, class D> constexpr pair(const pair<C, D> &other) : first(other.first), second(other.second) {}
  friend constexpr bool operator==(const pair &a, const pair &b) { return a.first == b.first && a.second == b.second; }
  friend constexpr bool operator<(const pair &a, const pair &b) {
    return a.first < b.first || (!(b.first < a.first) && a.second < b.second);
  }
  friend constexpr bool operator!=(const pair &a, const pair &b) { return !(a == b); }
  friend constexpr bool operator>(const pair &a, const pair &b) { return b < a; }
  friend constexpr bool operator<=(const pair &a, const pair &b) { return !(b < a); }
  friend constexpr bool operator>=(const pair &a, const pair &b) { return !(a < b); }
};
template <class A, class B> constexpr pair<A, B> make_pair(A first, B second) { return {first, second}; }

template <class T, T... Values> struct integer_sequence {
  using value_type = T;
  static constexpr size_t size() noexcept { return sizeof...(Values); }
};
template <size_t... Values> using index_sequence = integer_sequence<size_t, Values...>;

// Doubles the sequence of half the length, so that a long one needs no deep recursion.
template <class T, size_t N> struct __cudalua_count {
  template <T... I>
  static conditional_t<N % 2 == 0, integer_sequence<T, I..., T(N / 2 + I)...>,
                       integer_sequence<T, I..., T(N / 2 + I)..., T(N - 1)>>
      twice(integer_sequence<T, I...>);
  using type = decltype(twice(typename __cudalua_count<T, N / 2>::type()));
};
template <class T> struct __cudalua_count<T, 0> { using type = integer_sequence<T>; };
template <class T, T N> using make_integer_sequence = typename __cudalua_count<T, N>::type;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;
template <class... T> using index_sequence_for = make_index_sequence<sizeof...(T)>;

} // namespace std

#endif
