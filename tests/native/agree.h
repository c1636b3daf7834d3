// Whether one of cudalua's declarations of a function agrees with a header's.
#pragma once

#include <type_traits>

// What a calling convention sees of a type: handles and device addresses are 8-byte words, enums are ints.
template <class T> constexpr bool is_word = std::is_pointer_v<T> || std::is_same_v<T, unsigned long long>;

// Addresses that must, and must not, be of const data.
struct read_only;
struct writable;

template <class Ours, class Theirs> constexpr bool agree() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using A = std::remove_cv_t<std::remove_pointer_t<Ours>>;
    using B = std::remove_cv_t<std::remove_pointer_t<Theirs>>;
    constexpr bool is_const = std::is_const_v<std::remove_pointer_t<Theirs>>;
    if constexpr (std::is_void_v<A>) return true;
    else if constexpr (std::is_same_v<A, read_only>) return is_const;
    else if constexpr (std::is_same_v<A, writable>) return !is_const;
    else return agree<A, B>();
  } else if constexpr (std::is_enum_v<Theirs>) return sizeof(Ours) == sizeof(Theirs) && std::is_integral_v<Ours>;
  else if constexpr (std::is_class_v<Ours>) return sizeof(Ours) == sizeof(Theirs);
  else return std::is_same_v<Ours, Theirs> || (is_word<Ours> && is_word<Theirs>);
}

template <class OurResult, class Result, class... Ours, class... Theirs>
constexpr bool same(OurResult (*)(Ours...), Result (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) != sizeof...(Theirs)) return false;
  else return agree<OurResult, Result>() && (agree<Ours, Theirs>() && ...);
}
