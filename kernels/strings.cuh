// Lua's strings, where they are data. One is a word: the address of its first byte, and its length. Strings share
// their bytes, so a part of one takes no memory.
#pragma once
#include "heap.cuh"

namespace cudalua {
namespace strings {

// What making a string gives if the heap has no room. Its length is negative.
constexpr word NO_ROOM = -1;

inline int length(word text) { return high_half(text); }

// The address that keeps the string alive.
inline int last_word(word text) { return (low_half(text) + length(text) - 1) >> 3; }

inline unsigned char &own_byte(const memory &memory, int at) { return ((unsigned char *)&memory.at(at >> 3))[at & 7]; }

// From 0.
inline int byte(const memory &memory, word text, int position) {
  const int at = low_half(text) + position;
  return *(at < 0 ? (const unsigned char *)memory.packed + (at & HIGHEST_ADDRESS) : &own_byte(memory, at));
}

inline word part(word text, int position, int count) { return pair_of(low_half(text) + position, count); }

// Negative, zero or positive.
inline int compare(const memory &memory, word a, word b) {
  for (int i = 0; i < length(a) && i < length(b); i++)
    if (const int difference = byte(memory, a, i) - byte(memory, b, i)) return difference;
  return length(a) - length(b);
}

inline bool equal(const memory &memory, word a, word b) {
  return a == b || (length(a) == length(b) && compare(memory, a, b) == 0);
}

// The same bytes and `more` after them, which are yet to be set. The latest string grows where it is.
inline word lengthen(heap &heap, word text, int more) {
  const int count = length(text);
  if (count < 0) return NO_ROOM;
  const bool is_latest = count > 0 && low_half(text) + count == heap.text_end && last_word(text) == heap.top - 1;
  const int start = is_latest ? low_half(text) : heap.top * 8;
  const word end = (word)start + count + more;
  if (!heap.allocate((end + 7) / 8 - heap.top)) return NO_ROOM;
  for (int i = 0; i < count && !is_latest; i++) own_byte(heap, start + i) = byte(heap, text, i);
  heap.text_end = (int)end;
  return pair_of(start, count + more);
}

inline word append(heap &heap, word text, word more) {
  if (length(text) == 0) return more;
  if (length(more) == 0) return text;
  const word whole = lengthen(heap, text, length(more));
  for (int i = 0; i < length(more) && whole != NO_ROOM; i++)
    own_byte(heap, low_half(whole) + length(text) + i) = byte(heap, more, i);
  return whole;
}

// As printf would write it. `letter` is the conversion's; `padding` is '0', ' ', or '-' for spaces on the right.
inline word append_integer(heap &heap, word text, word value, int letter, int width, int padding) {
  const unsigned base = letter == 'd' ? 10 : letter == 'o' ? 8 : 16;
  const int sign = letter == 'd' && value < 0;
  unsigned long long rest = sign ? 0 - (unsigned long long)value : value;
  int digits = 1;
  for (unsigned long long above = rest / base; above; above /= base) digits++;
  if (padding == '0' && digits + sign < width) digits = width - sign;
  const int count = digits + sign < width ? width : digits + sign;
  const word whole = lengthen(heap, text, count);
  if (whole == NO_ROOM) return NO_ROOM;
  const int start = low_half(whole) + length(text), end = start + (padding == '-' ? digits + sign : count);
  for (int i = 0; i < count; i++) own_byte(heap, start + i) = ' ';
  for (int i = 1; i <= digits; i++, rest /= base) {
    const int digit = (int)(rest % base);
    own_byte(heap, end - i) = digit < 10 ? '0' + digit : (letter == 'X' ? 'A' : 'a') + digit - 10;
  }
  if (sign) own_byte(heap, end - digits - 1) = '-';
  return whole;
}

// Eight of its bytes, for a fault's message. Those past its end are 0.
inline word excerpt(const memory &memory, word text, int position) {
  unsigned long long bytes = 0;
  for (int i = 0; i < 8 && position + i < length(text); i++)
    bytes |= (unsigned long long)byte(memory, text, position + i) << 8 * i;
  return (word)bytes;
}

// For printf, which needs the bytes in one piece. A longer string ends in dots.
struct printable {
  static constexpr int MOST = 255;
  char text[MOST + 1];

  printable(const memory &memory, word source) {
    const int count = length(source) < MOST ? length(source) : MOST;
    for (int i = 0; i < count; i++) text[i] = count < length(source) && i >= MOST - 3 ? '.' : byte(memory, source, i);
    text[count] = 0;
  }
};

} // namespace strings
} // namespace cudalua
