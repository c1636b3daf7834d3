// Sorts a row that has few different values, such as labels or counts, by tallying them in a hash table.
#pragma once
#include "cpu/radix.cuh"

namespace cudalua {

template <class T> class tally {
  using Bits = bits_of<T>;
  static constexpr int SLOT_BITS = 13, SLOTS = 1 << SLOT_BITS, MOST_KEYS = SLOTS / 4, MOST_PROBES = 32;
  static constexpr int BATCH = 128, FEW_KEYS = 48 / sizeof(Bits), LEAST_REPEATS = 32;

  struct slot {
    Bits key;
    long long count; // 0 if it is empty
  } slots[SLOTS] = {};
  slot *used[MOST_KEYS];
  int size = 0;

  // The slot that has the key, or should. Null if too many collide.
  slot *find(Bits key) {
    const unsigned long long first = key * 0x9e3779b97f4a7c15ULL >> (64 - SLOT_BITS);
    if (__builtin_expect(slots[first].key == key, 1)) return &slots[first];
    for (int probe = 0; probe < MOST_PROBES; probe++) {
      slot *found = &slots[(first + probe) % SLOTS];
      if (found->key == key || !found->count) return found;
    }
    return nullptr;
  }

  bool add_each(const Bits *keys, long long count, long long limit) {
    for (long long i = 0; i < count; i++) {
      slot *found = find(keys[i]);
      if (!found) return false;
      if (__builtin_expect(!found->count, 0)) {
        if (size == limit) return false;
        found->key = keys[i];
        used[size++] = found;
      }
      found->count++;
    }
    return true;
  }

  // Adds a whole batch, if it has no new key. Vector instructions compare it with a few keys sooner than it is hashed.
  bool add_known(const Bits *keys) {
    Bits matches[FEW_KEYS];
    int total = 0;
    for (int k = 0; k < size; k++) {
      const Bits key = used[k]->key;
      Bits found = 0;
      for (int i = 0; i < BATCH; i++) found += keys[i] == key;
      total += matches[k] = found;
    }
    for (int k = 0; total == BATCH && k < size; k++) used[k]->count += matches[k];
    return total == BATCH;
  }

  void write(Bits *out, ordering<T> order) {
    item<Bits, no_index> items[MOST_KEYS], spare[MOST_KEYS];
    for (int k = 0; k < size; k++) items[k].key = used[k]->key;
    radix_sort(items, spare, size);
    for (int k = 0; k < size; k++) {
      const Bits value = order.value(items[k].key);
      for (long long left = find(items[k].key)->count; left > 0; left--) *out++ = value;
    }
  }

public:
  // Returns false, having written nothing, as soon as the row proves to have too many different values.
  __noinline__ bool sort(Bits *out, const Bits *row, long long count, ordering<T> order) {
    const long long limit = min((long long)MOST_KEYS, count / LEAST_REPEATS);
    while (size > 0) used[--size]->count = 0;
    Bits keys[BATCH], lost = 0;
    for (long long start = 0; start < count; start += BATCH) {
      const long long length = min((long long)BATCH, count - start);
      for (long long i = 0; i < length; i++) {
        keys[i] = order.key(row[start + i]);
        lost |= order.value(keys[i]) ^ row[start + i];
      }
      if (length == BATCH && size <= FEW_KEYS && add_known(keys)) continue;
      if (!add_each(keys, length, limit)) return false;
    }
    write(out, order);
    if (lost) order.restore_shared(out, count, row);
    return true;
  }
};

} // namespace cudalua
