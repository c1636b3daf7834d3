// The part of a Lua table that holds keys of any type: a hash table with linear probing. The host packs captured
// tables in the same way, in compiler/back/pack.lua.
//
// Its first word holds its capacity, a power of two, and how many slots have been used. Then come a byte for each slot,
// which is its key's kind, and the slots: a key's bits, and `width` words of value.
#pragma once
#include "strings.cuh"

namespace cudalua {
namespace maps {

// A removed key keeps its slot, marked, so that a traversal can go on from it. One that has moved to the list is GONE.
enum kind { EMPTY, INTEGER, FLOAT, BOOLEAN, STRING, TABLE, GONE, REMOVED = 8 };

struct key {
  int kind;
  word bits;
};

inline unsigned hash(const memory &memory, key key) {
  unsigned long long bits = key.kind == STRING ? 0 : key.bits;
  for (int i = 0; key.kind == STRING && i < strings::length(key.bits); i++)
    bits = bits * 31 + strings::byte(memory, key.bits, i);
  return (unsigned)((bits ^ bits >> 32) * 0x9e3779b97f4a7c15ULL >> 32);
}

struct map {
  memory store;
  int start, width, capacity;

  map(memory store, int start, int width)
      : store(store), start(start), width(width), capacity(start ? low_half(store.load(start)) : 0) {}

  static word size(int capacity, int width) { return 1 + (capacity + 7) / 8 + (word)capacity * (1 + width); }

  int used() const { return start ? high_half(store.load(start)) : 0; }
  int kind_at(int slot) const { return (int)(store.load(start + 1 + slot / 8) >> slot % 8 * 8) & 255; }
  void set_kind(int slot, int kind) const { strings::own_byte(store, (start + 1) * 8 + slot) = kind; }
  bool is_full(int slot) const { return kind_at(slot) != EMPTY && kind_at(slot) < GONE; }
  int value_at(int slot) const { return start + 2 + (capacity + 7) / 8 + slot * (1 + width); }
  key key_at(int slot) const { return {kind_at(slot) & ~REMOVED, store.load(value_at(slot) - 1)}; }

  // The key's slot, even if it has been removed; or else the empty one where it would go.
  int probe(key wanted) const {
    int slot = (int)(hash(store, wanted) & (capacity - 1));
    for (; kind_at(slot) != EMPTY; slot = (slot + 1) & (capacity - 1)) {
      const key found = key_at(slot);
      if (found.kind != wanted.kind) continue;
      if (found.kind == STRING ? strings::equal(store, found.bits, wanted.bits) : found.bits == wanted.bits) break;
    }
    return slot;
  }

  // The address of the key's value, or 0.
  int find(key wanted) const {
    if (!start) return 0;
    const int slot = probe(wanted);
    return is_full(slot) ? value_at(slot) : 0;
  }

  // The same, but the key is then marked: as REMOVED, or as GONE.
  int take(key wanted, int mark) const {
    if (!start) return 0;
    const int slot = probe(wanted), found = is_full(slot) ? value_at(slot) : 0;
    if (kind_at(slot) != EMPTY) set_kind(slot, mark == GONE ? GONE : wanted.kind | REMOVED);
    return found;
  }

  // There must be room. Gives the address of the value.
  int add(key added) const {
    const int slot = probe(added);
    if (kind_at(slot) == EMPTY) store.at(start) = pair_of(capacity, used() + 1);
    set_kind(slot, added.kind);
    store.at(value_at(slot) - 1) = added.bits;
    return value_at(slot);
  }

  // Makes room for one more key. False if the heap has none.
  bool reserve(heap &heap) {
    if (used() < capacity - capacity / 4) return true;
    int count = 1, needed = capacity ? capacity : 4;
    for (int slot = 0; slot < capacity; slot++) count += is_full(slot);
    while (count > needed - needed * 3 / 8) needed *= 2;
    const bool is_latest = start && start + size(capacity, width) == heap.top;
    const int fresh = heap.allocate(size(needed, width));
    if (!fresh) return false;
    store.at(fresh) = needed;
    for (int i = 1; i <= (needed + 7) / 8; i++) store.at(fresh + i) = 0;
    const map larger(store, fresh, width);
    for (int slot = 0; slot < capacity; slot++)
      if (is_full(slot)) store.copy(larger.add(key_at(slot)), value_at(slot), width);
    capacity = needed;
    // It never shrinks, so the heap's top stays above every mark.
    if (is_latest) {
      store.copy(start, fresh, heap.top - fresh);
      heap.top -= fresh - start;
    } else start = fresh;
    return true;
  }
};

} // namespace maps
} // namespace cudalua
