// Stands in for <type_traits>, with the traits that device code uses.
#ifndef CUDALUA_SHIM_TYPE_TRAITS_H
#define CUDALUA_SHIM_TYPE_TRAITS_H

namespace std {

using ::ptrdiff_t, ::size_t;
using nullptr_t = decltype(nullptr);

template <class T, T Value> struct integral_constant {
  static constexpr T value = Value;
  using value_type = T;
  using type = integral_constant;
  constexpr operator T() const noexcept { return Value; }
  constexpr T operator()() const noexcept { return Value; }
};
template <bool Value> using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class...> using void_t = void;
template <class T> T &&declval() noexcept;

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool Holds, class T = void> using enable_if_t = typename enable_if<Holds, T>::type;

template <bool, class Then, class Else> struct conditional { using type = Then; };
template <class Then, class Else> struct conditional<false, Then, Else> { using type = Else; };
template <bool Holds, class Then, class Else> using conditional_t = typename conditional<Holds, Then, Else>::type;

// A trait that gives a type, with its _t form; and a case of one.
#define CUDALUA_CHANGE(NAME, ...)                                                                                      \
  template <class T> struct NAME { using type = __VA_ARGS__; };                                                        \
  template <class T> using NAME##_t = typename NAME<T>::type;
#define CUDALUA_CHANGE_CASE(NAME, PATTERN)                                                                             \
  template <class T> struct NAME<PATTERN> { using type = T; };
// A trait that gives a boolean, with its _v form; and a case in which one holds.
#define CUDALUA_TRAIT(NAME, ...)                                                                                       \
  template <class T> struct NAME : bool_constant<(__VA_ARGS__)> {};                                                    \
  template <class T> inline constexpr bool NAME##_v = NAME<T>::value;
#define CUDALUA_TRAIT_CASE(NAME, PATTERN)                                                                              \
  template <class T> struct NAME<PATTERN> : true_type {};

#ifdef __CUDACC_RTC__
CUDALUA_CHANGE(remove_reference, T)
CUDALUA_CHANGE_CASE(remove_reference, T &)
CUDALUA_CHANGE_CASE(remove_reference, T &&)
#else
template <class T> using remove_reference_t = typename remove_reference<T>::type; // the prelude has the trait
#endif
CUDALUA_CHANGE(remove_const, T)
CUDALUA_CHANGE_CASE(remove_const, const T)
CUDALUA_CHANGE(remove_volatile, T)
CUDALUA_CHANGE_CASE(remove_volatile, volatile T)
CUDALUA_CHANGE(remove_cv, remove_const_t<remove_volatile_t<T>>)
CUDALUA_CHANGE(remove_cvref, remove_cv_t<remove_reference_t<T>>)
CUDALUA_CHANGE(remove_pointer, T)
CUDALUA_CHANGE_CASE(remove_pointer, T *)
CUDALUA_CHANGE_CASE(remove_pointer, T *const)
CUDALUA_CHANGE_CASE(remove_pointer, T *volatile)
CUDALUA_CHANGE_CASE(remove_pointer, T *const volatile)
CUDALUA_CHANGE(remove_extent, T)
CUDALUA_CHANGE_CASE(remove_extent, T[])
template <class T, size_t N> struct remove_extent<T[N]> { using type = T; };
CUDALUA_CHANGE(add_const, const T)
CUDALUA_CHANGE(add_pointer, remove_reference_t<T> *)
CUDALUA_CHANGE(type_identity, T)
CUDALUA_CHANGE(underlying_type, __underlying_type(T))

template <class A, class B> struct is_same : false_type {};
template <class T> struct is_same<T, T> : true_type {};
template <class A, class B> inline constexpr bool is_same_v = is_same<A, B>::value;
template <class T, class... Any> inline constexpr bool __cudalua_is_any = (is_same_v<remove_cv_t<T>, Any> || ...);

CUDALUA_TRAIT(is_void, __cudalua_is_any<T, void>)
CUDALUA_TRAIT(is_null_pointer, __cudalua_is_any<T, nullptr_t>)
CUDALUA_TRAIT(is_integral,
              __cudalua_is_any<T, bool, char, signed char, unsigned char, wchar_t, char16_t, char32_t, short,
                               unsigned short, int, unsigned, long, unsigned long, long long, unsigned long long>)
CUDALUA_TRAIT(is_floating_point, __cudalua_is_any<T, float, double, long double>)
CUDALUA_TRAIT(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
CUDALUA_TRAIT(is_fundamental, is_arithmetic_v<T> || is_void_v<T> || is_null_pointer_v<T>)
CUDALUA_TRAIT(is_signed, conditional_t<is_arithmetic_v<T>, T, unsigned>(-1) < 0)
CUDALUA_TRAIT(is_unsigned, is_arithmetic_v<T> && !is_signed_v<T>)
CUDALUA_TRAIT(is_const, !is_same_v<T, remove_const_t<T>>)
CUDALUA_TRAIT(is_volatile, !is_same_v<T, remove_volatile_t<T>>)
CUDALUA_TRAIT(is_pointer, !is_same_v<T, remove_pointer_t<T>>)
CUDALUA_TRAIT(is_array, !is_same_v<T, remove_extent_t<T>>)
CUDALUA_TRAIT(is_reference, !is_same_v<T, remove_reference_t<T>>)
CUDALUA_TRAIT(is_lvalue_reference, false)
CUDALUA_TRAIT_CASE(is_lvalue_reference, T &)
CUDALUA_TRAIT(is_rvalue_reference, false)
CUDALUA_TRAIT_CASE(is_rvalue_reference, T &&)
CUDALUA_TRAIT(is_function, !is_const_v<const T> && !is_reference_v<T>)
CUDALUA_TRAIT(is_enum, __is_enum(T))
CUDALUA_TRAIT(is_class, __is_class(T))
CUDALUA_TRAIT(is_union, __is_union(T))
CUDALUA_TRAIT(is_empty, __is_empty(T))
CUDALUA_TRAIT(is_pod, __is_pod(T))
CUDALUA_TRAIT(is_trivial, __is_trivial(T))
CUDALUA_TRAIT(is_trivially_copyable, __is_trivially_copyable(T))
CUDALUA_TRAIT(is_standard_layout, __is_standard_layout(T))
CUDALUA_TRAIT(negation, !T::value)

template <class Base, class T> struct is_base_of : bool_constant<__is_base_of(Base, T)> {};
template <class Base, class T> inline constexpr bool is_base_of_v = is_base_of<Base, T>::value;
template <class T, class... From> struct is_constructible : bool_constant<__is_constructible(T, From...)> {};
template <class T, class... From> inline constexpr bool is_constructible_v = is_constructible<T, From...>::value;

template <class From, class To, class = void>
struct is_convertible : bool_constant<is_void_v<From> && is_void_v<To>> {};
template <class From, class To>
struct is_convertible<From, To, decltype(declval<void (&)(To)>()(declval<From>()))> : true_type {};
template <class From, class To> inline constexpr bool is_convertible_v = is_convertible<From, To>::value;

template <class...> struct conjunction : true_type {};
template <class T, class... Rest>
struct conjunction<T, Rest...> : conditional_t<bool(T::value), conjunction<Rest...>, false_type> {};
template <class... T> inline constexpr bool conjunction_v = conjunction<T...>::value;
template <class...> struct disjunction : false_type {};
template <class T, class... Rest>
struct disjunction<T, Rest...> : conditional_t<bool(T::value), true_type, disjunction<Rest...>> {};
template <class... T> inline constexpr bool disjunction_v = disjunction<T...>::value;

template <class T> struct alignment_of : integral_constant<size_t, alignof(T)> {};
template <class T> inline constexpr size_t alignment_of_v = alignof(T);

CUDALUA_CHANGE(decay, conditional_t<is_array_v<remove_reference_t<T>> || is_function_v<remove_reference_t<T>>,
                                    remove_extent_t<remove_reference_t<T>> *, remove_cvref_t<T>>)

template <class T, class... Rest> struct common_type : decay<T> {};
template <class A, class B, class... Rest>
struct common_type<A, B, Rest...> : common_type<decltype(true ? declval<A>() : declval<B>()), Rest...> {};
template <class... T> using common_type_t = typename common_type<T...>::type;

template <class F, class... A> struct invoke_result { using type = decltype(declval<F>()(declval<A>()...)); };
template <class F, class... A> using invoke_result_t = decltype(declval<F>()(declval<A>()...));

#define CUDALUA_SIGN(NAME, SIGN)                                                                                       \
  CUDALUA_CHANGE(                                                                                                      \
      NAME,                                                                                                            \
      conditional_t<sizeof(T) == 1, SIGN char,                                                                         \
                    conditional_t<sizeof(T) == 2, SIGN short, conditional_t<sizeof(T) == 4, SIGN int, SIGN long>>>)    \
  template <> struct NAME<long long> { using type = SIGN long long; };                                                 \
  template <> struct NAME<unsigned long long> { using type = SIGN long long; };                                        \
  template <class T> struct NAME<const T> { using type = const NAME##_t<T>; };
CUDALUA_SIGN(make_signed, signed)
CUDALUA_SIGN(make_unsigned, unsigned)

#undef CUDALUA_SIGN
#undef CUDALUA_TRAIT_CASE
#undef CUDALUA_TRAIT
#undef CUDALUA_CHANGE_CASE
#undef CUDALUA_CHANGE

} // namespace std

#endif
