// What one thread knows of the struct elements that it has overwritten from others; see compiler/infer/moves.lua.
//
// Each reference has a ticket, and tickets count up. Each place in the code that makes references has a watch, which
// follows the latest of them through any number of moves. An older reference is looked up in a log of the last moves.
// If that no longer goes back far enough, and the reference's place may have been among those forgotten, it says so.
#pragma once

namespace cudalua {

// Room for a value, unless it is too large to be kept.
template <class T, bool Keeps> struct keepsake {
  T value;
  __forceinline__ void keep(const T *from) { value = *from; }
  __forceinline__ T *or_else(T *) { return &value; }
};
template <class T> struct keepsake<T, false> {
  __forceinline__ void keep(const T *) {}
  __forceinline__ T *or_else(T *place) { return place; }
};

// `Stores` counts the places in the code that move elements, and `Entries` is the length of the log.
template <class T, int Watches, int Stores, int Entries, bool Keeps> class moves {
  // As in compiler/infer/moves.lua.
  enum outcome { current, earlier, used, forgotten, not_kept };

  struct watcher {
    long long ticket = -1;
    const T *place = nullptr;
    int state = current;
    keepsake<T, Keeps> before;

    __forceinline__ bool follows(const T *its_place, long long its_ticket) const {
      return ticket == its_ticket && place == its_place;
    }
  };

  struct entry {
    long long time; // the last ticket given before the move
    const T *place;
    unsigned long long users; // the references through which a field has been used since
    keepsake<T, Keeps> before;

    // The oldest share a bit, which can only refuse an assignment that might have been allowed.
    __forceinline__ unsigned long long bit_of(long long ticket) const {
      return 1ULL << (time - ticket < 63 ? time - ticket : 63);
    }
  };

  // The addresses that one place in the code has moved elements to.
  struct span {
    size_t low = ~(size_t)0, high = 0;
  };

  enum { capacity = Entries > 0 ? Entries : 1 };

  long long last_ticket = 0, logged = 0;
  long long forgotten_time = -1; // of the latest move that the log lacks
  watcher watches[Watches];
  span spans[Stores];
  entry log[capacity];
  keepsake<T, Keeps> taken;

  // Where the log has the first move onto the place since the ticket was given, or -1.
  __forceinline__ int first_move(const T *place, long long ticket) const {
    int first = -1;
#pragma unroll 1
    for (long long number = logged - 1; Entries > 0 && number >= 0 && number >= logged - Entries; number--) {
      const int at = (int)(number % capacity);
      if (log[at].time < ticket) break;
      if (log[at].place == place) first = at;
    }
    return first;
  }

  __forceinline__ bool may_have_forgotten(const T *place, long long ticket) const {
    bool is_spanned = false;
#pragma unroll
    for (int i = 0; i < Stores; i++) is_spanned |= spans[i].low <= (size_t)place && (size_t)place < spans[i].high;
    return is_spanned && forgotten_time >= ticket;
  }

  // Makes a watcher follow a reference that has lost its own.
  __forceinline__ void recall(watcher &into, const T *place, long long ticket) const {
    const int first = first_move(place, ticket);
    into.ticket = ticket, into.place = place, into.state = current;
    if (first >= 0) {
      into.state = log[first].users & log[first].bit_of(ticket) ? used : earlier;
      into.before = log[first].before;
    }
    if (may_have_forgotten(place, ticket)) into.state = forgotten;
  }

  __forceinline__ int take(const watcher &from) {
    if (from.state == current) taken.keep(from.place);
    if (from.state == earlier) taken = from.before;
    return from.state == earlier && !Keeps ? (int)not_kept : from.state;
  }

  __forceinline__ void add_to_log(const T *place) {
    entry &next = log[logged % capacity];
    if (logged >= Entries && next.time > forgotten_time) forgotten_time = next.time;
    next.time = last_ticket, next.place = place, next.users = 0;
    next.before.keep(place);
    logged++;
  }

public:
  // Gives a new reference its ticket.
  template <int Watch> __forceinline__ long long watch(const T *place) {
    watcher &own = watches[Watch];
    own.ticket = ++last_ticket, own.place = place, own.state = current;
    return own.ticket;
  }

  // A field is used through a reference. `Watch` gave its ticket, or is -1 if that is not known.
  template <int Watch> __forceinline__ void use(const T *place, long long ticket) {
    if constexpr (Watch >= 0) {
      if (watches[Watch].follows(place, ticket) && watches[Watch].state == current) return;
    }
#pragma unroll
    for (int i = 0; i < Watches; i++) {
      if (!watches[i].follows(place, ticket)) continue;
      if (watches[i].state == current) return;
      watches[i].state = used;
    }
    const int first = first_move(place, ticket);
    if (first >= 0) log[first].users |= log[first].bit_of(ticket);
  }

  // Takes the value that assigning from a reference stores. Unless `Watch` is the one that gave the ticket, it is
  // spare, and follows a reference that has none, so that a loop can assign from it any number of times.
  template <int Watch, bool IsOwn> __forceinline__ int fetch(const T *place, long long ticket) {
    if (IsOwn && watches[Watch].follows(place, ticket)) return take(watches[Watch]);
#pragma unroll
    for (int i = 0; i < Watches; i++)
      if (watches[i].follows(place, ticket)) return take(watches[i]);
    watcher recalled;
    recall(recalled, place, ticket);
    if (!IsOwn) watches[Watch] = recalled;
    return take(recalled);
  }

  // Where that value is.
  __forceinline__ T *fetched(T *place) { return taken.or_else(place); }

  // Comes before a move onto a T, or onto a struct with some inside it. `outcome` is what `fetch` gave for the source.
  template <int Store, class Outer>
  __forceinline__ void overwrite(const Outer *to, long long outcome, const Outer *source) {
    if (outcome == current && to == source) return;
    const size_t low = (size_t)to, high = low + sizeof(Outer);
#pragma unroll
    for (int i = 0; i < Watches; i++) {
      if (watches[i].state != current || (size_t)watches[i].place - low >= sizeof(Outer)) continue;
      watches[i].before.keep(watches[i].place);
      watches[i].state = earlier;
    }
    if (low < spans[Store].low) spans[Store].low = low;
    if (high > spans[Store].high) spans[Store].high = high;
    if constexpr (Entries > 0 && sizeof(Outer) == sizeof(T)) add_to_log((const T *)to);
    else forgotten_time = last_ticket;
  }
};

} // namespace cudalua
