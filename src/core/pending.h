/* A pending buffer has a formula in place of its contents, and no storage until that is computed.

   A root is one that no other operation has taken in. Roots are computed before the next command or wait, as if they
   had been at once. The others are dormant, and are computed only if they are used, which for most is never. Both are
   readers of their leaves: see core/readers.h. A leaf is never pending itself. */
#ifndef CUDALUA_PENDING_H
#define CUDALUA_PENDING_H

#include "core/rows.h"

/* One for each leaf, in a list on that leaf's buffer, to which it holds a reference. */
typedef struct cudalua_reader {
  LIST_ENTRY(cudalua_reader) link;
  struct cudalua_pending *pending;
  cudalua_view *leaf;
} cudalua_reader;

typedef struct cudalua_pending {
  LIST_ENTRY(cudalua_pending) link;
  cudalua_buffer *buffer;
  const cudalua_type *type;
  struct cudalua_graph *graph; /* the recording that it belongs to, if any */
  unsigned place;              /* of its operator */
  bool is_root;
  int age;         /* how many launches have already done some of its work */
  uint64_t serial; /* counts up with each operation */
  uint64_t taker;  /* the serial of the first operation that took it in since it last aged; or 0 */
  size_t host_bytes;
  cudalua_formula formula;
  cudalua_reader readers[];
} cudalua_pending;

/* Returns a dormant buffer with one reference. Its formula is a copy. */
cudalua_buffer *cudalua_pending_open(cudalua_context *context, const cudalua_formula *formula, const cudalua_type *type,
                                     cudalua_error *error);
/* For a buffer that has been computed, or that nothing can use any more. */
void cudalua_pending_drop(cudalua_pending *pending);
/* For one whose result has been written to a view of the same size: it is now a copy of that. */
void cudalua_pending_follow(cudalua_pending *pending, const cudalua_view *written);
/* For a recording that has failed. Its results are left dormant, and belong to none. */
void cudalua_pendings_disown(cudalua_client *client, const struct cudalua_graph *graph);
/* For a client that is closing. */
void cudalua_pendings_destroy(cudalua_client *client);

/* Should an operation over `shape` take in the formula of this view's buffer, rather than read the result? */
bool cudalua_pending_suits(const cudalua_view *view, const cudalua_layout *shape);
/* How that operation would then run. The length is 0 unless the view is pending, with folds. */
cudalua_rows cudalua_pending_rows(const cudalua_view *view, const cudalua_layout *shape);
/* Is it a long beginning of a formula that has been launched? A loop that keeps its results leaves one for each turn.
 */
bool cudalua_pending_is_leftover(const cudalua_pending *pending);
/* Adds a view to a draft's formula: as a leaf, or if it is pending, and suits, by its own formula. */
bool cudalua_formula_add_operand(cudalua_formula *formula, const cudalua_view *view);
/* Notes that the operation with this serial has taken it in. */
void cudalua_pending_take(cudalua_pending *pending, uint64_t taker);

/* The list of roots holds a reference to each. There must be room, and any other roots must have this stream. */
void cudalua_root_add(cudalua_pending *pending, cudalua_stream *stream);
/* The caller has a reference of its own. Harmless if it is no root. */
void cudalua_root_remove(cudalua_pending *pending);

#endif
