// The keys of a Lua table in the heap, apart from the fields that the compiler has given places of their own. These
// functions find addresses, and the compiler's code reads and writes the `width` words of value there.
//
// Keys from 1 up are in a list. Its first `length` items are all there. Up to `extent`, it may have holes, and bits
// after the items say where. All other keys are in a map, but `length + 1` is never one of those.
#pragma once
#include "maps.cuh"

namespace cudalua {
namespace tables {

using maps::key;

// The words that a table starts with, each a pair.
enum header {
  LENGTH_AND_ITEMS,
  ROOM_AND_SURPLUS, // the capacity, if appending needs no other care, or else 0; and extent - length
  MAP_AND_CAPACITY
};

// A table's header, unpacked for the paths that are not inlined.
struct table {
  // How far past its end a key may be, and still join the list.
  static constexpr int REACH = 4;
  memory store;
  int width, length, items, extent, capacity;
  maps::map map;

  table(memory store, int at, int width)
      : store(store), width(width), length(low_half(store.load(at))), items(high_half(store.load(at))),
        extent(length + high_half(store.load(at + ROOM_AND_SURPLUS))),
        capacity(high_half(store.load(at + MAP_AND_CAPACITY))),
        map(store, low_half(store.load(at + MAP_AND_CAPACITY)), width) {}

  void save(int at) const {
    store.at(at) = pair_of(length, items);
    store.at(at + ROOM_AND_SURPLUS) = pair_of(extent == length && !map.start ? capacity : 0, extent - length);
    store.at(at + MAP_AND_CAPACITY) = pair_of(map.start, capacity);
  }

  word size(int count) const { return (word)count * width + (count + 63) / 64; }
  int item(int index) const { return items + (index - 1) * width; }
  int flags(int index) const { return item(capacity + 1) + (index - 1) / 64; }
  bool is_listed(key key, int last) const { return key.kind == maps::INTEGER && key.bits >= 1 && key.bits <= last; }
  bool has(int index) const { return index <= length || (store.load(flags(index)) >> (index - 1) % 64 & 1); }

  void flag(int index, bool is_there) const {
    const word bit = (word)(1ULL << (index - 1) % 64);
    word &bits = store.at(flags(index));
    bits = is_there ? bits | bit : bits & ~bit;
  }

  int find(key key) const { return !is_listed(key, extent) ? map.find(key) : has(key.bits) ? item(key.bits) : 0; }

  // The latest list grows where it is, by small steps. Any other moves, and doubles.
  bool reserve(heap &heap, int count) {
    if (count <= capacity) return true;
    const bool is_latest = capacity > 0 && items + size(capacity) == heap.top && extent == length;
    int larger = is_latest ? capacity + capacity / 8 + 8 : capacity < 2 ? 4 : 2 * capacity;
    if (larger < count || size(larger) > heap.limit - (is_latest ? items : heap.top)) larger = count;
    const int fresh = heap.allocate(size(larger) - (is_latest ? size(capacity) : 0));
    if (!fresh) return false;
    if (!is_latest) {
      store.copy(fresh, items, extent * width);
      if (extent > length) store.copy(fresh + larger * width, flags(1), (extent + 63) / 64);
      items = fresh;
    }
    capacity = larger;
    return true;
  }

  // Adds one place to the list, with the map's value for it if there is one.
  bool extend(heap &heap) {
    if (!reserve(heap, extent + 1)) return false;
    const int moved = map.take({maps::INTEGER, ++extent}, maps::GONE);
    if (moved) store.copy(item(extent), moved, width);
    flag(extent, moved != 0);
    return true;
  }

  // Such as a queue that has moved on. Its later keys go to the map, which uses its room again.
  bool is_mostly_holes() const {
    int count = 0;
    for (int index = 1; index <= extent && length == 0; index++) count += has(index);
    return length == 0 && extent >= 32 && count < extent / 4;
  }

  // For a key that it lacks.
  int add(heap &heap, key key) {
    const bool is_near = is_listed(key, extent + REACH) && (key.bits <= capacity || !is_mostly_holes());
    if (!is_near) return map.reserve(heap) ? map.add(key) : 0;
    while (extent < key.bits || map.find({maps::INTEGER, extent + 1}))
      if (!extend(heap)) return 0;
    flag(key.bits, true);
    while (length < extent && has(length + 1)) length++;
    return item(key.bits);
  }

  void remove(key key) {
    if (!is_listed(key, extent)) return (void)map.take(key, maps::REMOVED);
    for (; length >= key.bits; length--) flag(length, true);
    flag(key.bits, false);
    if (key.bits == extent) extent--;
  }
};

static __noinline__ __attribute__((pure)) int find_elsewhere(memory store, int at, int width, key key) {
  return table(store, at, width).find(key);
}

// Gives the value's address, and the heap's new top.
static __noinline__ word place_elsewhere(memory store, int top, int limit, int at, int width, key key) {
  table self(store, at, width);
  if (const int found = self.find(key)) return pair_of(found, top);
  heap heap(store.own, limit, store.packed);
  heap.top = top;
  const int added = self.add(heap, key);
  self.save(at);
  return pair_of(added, heap.top);
}

static __noinline__ void remove_elsewhere(memory store, int at, int width, key key) {
  table self(store, at, width);
  self.remove(key);
  self.save(at);
}

// A table's length and items. A compiler cannot tell that storing an item leaves those alone, so the last are kept.
template <space Space> __forceinline__ word list_of(heap &heap, int at) {
  if (Space == PACKED) return heap.load<Space>(at);
  if (at != heap.list_at) heap.list = heap.load<Space>(at);
  heap.list_at = at;
  return heap.list;
}

template <space Space> __forceinline__ int length(heap &heap, int at) { return low_half(list_of<Space>(heap, at)); }

// The address of a key's value, or 0.
template <space Space> __forceinline__ int find(heap &heap, int at, int width, int kind, word bits) {
  const word list = list_of<Space>(heap, at);
  if (__builtin_expect(kind == maps::INTEGER && (unsigned long long)bits - 1 < (unsigned)low_half(list), 1)) {
    const int item = high_half(list) + ((int)bits - 1) * width;
    if (item == 0) __builtin_unreachable();
    return item;
  }
  return find_elsewhere(heap, at, width, {kind, bits});
}

// The same, but a missing key is added. 0 if the heap has no room.
template <class... Mark> __forceinline__ int place(heap &heap, int at, int width, int kind, word bits, Mark &...marks) {
  const word list = list_of<OWN>(heap, at);
  const int length = low_half(list), item = high_half(list) + (int)(((unsigned)bits - 1) * width);
  if (__builtin_expect(kind == maps::INTEGER && (unsigned long long)bits - 1 < (unsigned)length, 1)) {
    if (item == 0) __builtin_unreachable();
    return item;
  }
  if (kind == maps::INTEGER && bits == length + 1 && length < low_half(heap.at(at + ROOM_AND_SURPLUS))) {
    heap.at(at) = ++heap.list;
    return item;
  }
  const word placed = place_elsewhere(heap, heap.top, heap.limit, at, width, {kind, bits});
  heap.list = heap.at(at);
  if (high_half(placed) != heap.top) {
    heap.top = high_half(placed);
    heap.keep(at, heap.top - 1, marks...);
  }
  return low_half(placed);
}

__forceinline__ void remove(heap &heap, int at, int width, int kind, word bits) {
  const word list = list_of<OWN>(heap, at);
  const bool is_last = kind == maps::INTEGER && bits > 0 && bits == low_half(list);
  if (is_last && high_half(heap.at(at + ROOM_AND_SURPLUS)) == 0) heap.at(at) = list - 1;
  else remove_elsewhere(heap, at, width, {kind, bits});
  heap.list = heap.at(at);
}

// For a constructor, whose list needs exactly this capacity, unless it has had other keys already.
inline void give_list(heap &heap, int at, int items, int capacity) {
  if (heap.at(at + MAP_AND_CAPACITY)) return;
  heap.list_at = 0;
  heap.at(at) = pair_of(0, items);
  heap.at(at + ROOM_AND_SURPLUS) = capacity;
  heap.at(at + MAP_AND_CAPACITY) = pair_of(0, capacity);
}

// The position of the key that follows one, or of the first if its kind is EMPTY. A position above 0 is in the list,
// and one below is a slot of the map. 0 is the end, and HIGHEST_ADDRESS means that the table never had the key.
static __noinline__ int next(memory store, int at, int width, int kind, word bits) {
  const table self(store, at, width);
  const key key = {kind, bits};
  int slot = 0;
  if (kind == maps::EMPTY || self.is_listed(key, self.extent)) {
    for (int index = kind == maps::EMPTY ? 1 : (int)bits + 1; index <= self.extent; index++)
      if (self.has(index)) return index;
  } else if (self.map.start && self.map.kind_at(self.map.probe(key)) != maps::EMPTY) slot = self.map.probe(key) + 1;
  else if (!self.is_listed(key, self.capacity)) return HIGHEST_ADDRESS;
  for (; slot < self.map.capacity; slot++)
    if (self.map.is_full(slot)) return ~slot;
  return 0;
}

inline key key_at(const memory &store, int at, int width, int position) {
  return position >= 0 ? key{maps::INTEGER, position} : table(store, at, width).map.key_at(~position);
}
inline int kind_at(const memory &store, int at, int width, int position) {
  return key_at(store, at, width, position).kind;
}
inline word bits_at(const memory &store, int at, int width, int position) {
  return key_at(store, at, width, position).bits;
}
inline int value_at(const memory &store, int at, int width, int position) {
  const table self(store, at, width);
  return position > 0 ? self.item(position) : position < 0 ? self.map.value_at(~position) : 0;
}

} // namespace tables
} // namespace cudalua
