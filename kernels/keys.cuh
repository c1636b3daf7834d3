// Sorting compares keys: unsigned integers, as wide as their values, that rise in the order wanted.
#pragma once

namespace cudalua {

template <int Size> struct unsigned_of;
template <> struct unsigned_of<1> { using type = unsigned char; };
template <> struct unsigned_of<2> { using type = unsigned short; };
template <> struct unsigned_of<4> { using type = unsigned; };
template <> struct unsigned_of<8> { using type = unsigned long long; };

// The bits of a float's infinity, or 0 for other types.
template <class T> constexpr unsigned long long INFINITE_BITS = 0;
template <> constexpr unsigned long long INFINITE_BITS<float16> = 0x7c00;
template <> constexpr unsigned long long INFINITE_BITS<bfloat16> = 0x7f80;
template <> constexpr unsigned long long INFINITE_BITS<float> = 0xffULL << 23;
template <> constexpr unsigned long long INFINITE_BITS<double> = 0x7ffULL << 52;

template <class T> constexpr bool IS_FLAG = false;
template <> constexpr bool IS_FLAG<flag> = true;

// Values are handled as their bits. In either direction the two zeros share the key SIGN, and all NaNs share LAST.
template <class T> struct ordering {
  using Bits = typename unsigned_of<sizeof(T)>::type;
  static constexpr Bits LAST = Bits(~0ULL), SIGN = LAST / 2 + 1;
  static constexpr bool IS_FLOAT = INFINITE_BITS<T> != 0;
  Bits flip;

  explicit ordering(bool descending) {
    if constexpr (IS_FLOAT) flip = descending ? SIGN : 0;
    else if constexpr (IS_FLAG<T>) flip = descending ? LAST : 0;
    else flip = (descending ? LAST : 0) ^ (T(-1) < T(0) ? SIGN : 0);
  }

  Bits key(Bits bits) const {
    if constexpr (IS_FLOAT) {
      const Bits size = bits & Bits(SIGN - 1), negative = Bits(0) - Bits(Bits(bits ^ flip) >> (8 * sizeof(T) - 1));
      const Bits nan = Bits(0) - Bits(size > Bits(INFINITE_BITS<T>));
      return Bits((size ^ negative) - negative + SIGN) | nan;
    } else return (IS_FLAG<T> ? Bits(bits != 0) : bits) ^ flip;
  }

  // A value that has this key. It is the only one, unless the key is shared.
  Bits value(Bits key) const {
    if constexpr (IS_FLOAT) return Bits(key & SIGN ? key ^ SIGN : 0 - key) ^ flip;
    else return key ^ flip;
  }

  static bool is_shared(Bits key) { return IS_FLOAT & ((key == SIGN) | (key == LAST)); }

  // Sorted values that were made from their keys have lost their zeros' signs and their NaNs' bits. This puts those
  // back, in the order that they have in the row. `sorted` holds all of the row's values for each key that it has.
  void restore_shared(Bits *sorted, long long size, const Bits *row) const {
    for (int turn = 0; IS_FLOAT && turn < 2; turn++) {
      const Bits shared = turn ? LAST : SIGN;
      long long at = count_below(sorted, size, shared);
      const long long end = turn ? size : count_below(sorted, size, SIGN + 1);
      for (const Bits *next = row; at < end; next++) {
        sorted[at] = *next;
        at += key(*next) == shared;
      }
    }
  }

  long long count_below(const Bits *sorted, long long size, Bits limit) const {
    long long low = 0;
    for (; size > 1; size -= size / 2) low += key(sorted[low + size / 2]) < limit ? size / 2 : 0;
    return low + (size > 0 && key(sorted[low]) < limit);
  }
};

template <class T> using bits_of = typename ordering<T>::Bits;

// As the `Index` of a sort that gives values.
struct no_index {};
template <class Index> constexpr bool IS_INDEX = true;
template <> constexpr bool IS_INDEX<no_index> = false;

} // namespace cudalua
