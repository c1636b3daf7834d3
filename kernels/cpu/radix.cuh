// One core's stable sort. Radix passes order the items by only as many leading bits as should tell them apart, and
// the few runs that still tie are sorted afterwards. So a wide key costs little more than a narrow one.
#pragma once
#include "keys.cuh"

namespace cudalua {

template <class Key, class Index> struct item {
  Key key;
  Index index;
};
template <class Key> struct item<Key, no_index> { Key key; };

constexpr int FEW_ITEMS = 32, DIGIT_BITS = 11;

inline int bit_width(unsigned long long number) { return number ? 64 - __builtin_clzll(number) : 0; }

template <class Item> void insertion_sort(Item *items, long long size) {
  for (long long i = 1; i < size; i++) {
    const Item moved = items[i];
    long long place = i;
    for (; place > 0 && moved.key < items[place - 1].key; place--) items[place] = items[place - 1];
    items[place] = moved;
  }
}

// Sorts by the two digits of `key - low` from bit `shift` up, or by the first alone if that is all there is.
template <class Item, class Key>
__noinline__ void sort_by_digits(Item *items, Item *spare, long long size, Key low, int shift, int bits, bool has_two) {
  long long first[1 << DIGIT_BITS], second[1 << DIGIT_BITS];
  const unsigned long long mask = (1 << bits) - 1;
  const auto digits = [=](Item given) { return (unsigned long long)Key(given.key - low) >> shift; };
  memset(first, 0, sizeof first[0] << bits);
  memset(second, 0, sizeof second[0] << bits);
#pragma GCC unroll 2
  for (long long i = 0; i < size; i++) {
    const unsigned long long both = digits(items[i]);
    first[both & mask]++;
    if (has_two) second[both >> bits & mask]++;
  }
  for (long long digit = 0, a = 0, b = 0; digit <= mask; digit++) {
    const long long firsts = first[digit], seconds = second[digit];
    first[digit] = a, second[digit] = b;
    a += firsts, b += seconds;
  }
#pragma GCC unroll 2
  for (long long i = 0; i < size; i++) {
    const Item moved = items[i];
    spare[first[digits(moved) & mask]++] = moved;
  }
  if (!has_two) return (void)memcpy(items, spare, size * sizeof(Item));
  const int upper = shift + bits;
#pragma GCC unroll 2
  for (long long i = 0; i < size; i++) {
    const Item moved = spare[i];
    items[second[(unsigned long long)Key(moved.key - low) >> upper & mask]++] = moved;
  }
}

// `slack` is how many leading bits are expected to tell little, as those of a float's exponent do.
template <class Item> __noinline__ void radix_sort(Item *items, Item *spare, long long size, int slack = 0) {
  using Key = decltype(items->key);
  if (size <= FEW_ITEMS) return insertion_sort(items, size);
  Key low = items[0].key, high = low, falls = 0;
  for (long long i = 1; i < size; i++) {
    const Key key = items[i].key;
    low = key < low ? key : low, high = key > high ? key : high;
    falls |= key < items[i - 1].key;
  }
  if (!falls) return;
  const int width = bit_width(Key(high - low)), most = min(DIGIT_BITS, bit_width(size) - 1);
  const int wanted = min(width, bit_width(size) + 3 + slack), passes = (wanted + most - 1) / most;
  const int used = min(width, min(passes * most, wanted + 3)), bits = (used + passes - 1) / passes;
  const int shift = max(0, width - passes * bits);
  for (int pass = 0; pass < passes; pass += 2)
    sort_by_digits(items, spare, size, low, shift + pass * bits, bits, pass + 1 < passes);
  const auto lead = [=](long long i) { return Key(items[i].key - low) >> shift; };
  for (long long i = 1; shift > 0 && i < size; i++) {
    if (__builtin_expect(items[i - 1].key <= items[i].key, 1)) continue;
    long long start = i - 1, end = i + 1;
    while (start > 0 && lead(start - 1) == lead(i)) start--;
    while (end < size && lead(end) == lead(i)) end++;
    radix_sort(items + start, spare + start, end - start);
    i = end;
  }
}

} // namespace cudalua
