/* What the host and device code agree on: dtypes, parameter codes and the fault record.
   Valid as C and as C++, and includes nothing. */
#ifndef CUDALUA_ABI_H
#define CUDALUA_ABI_H

#define CUDALUA_ABI_MAX_DIMS 8

/* The first fifteen are the dtypes; the rest occur in kernel parameters only. */
enum cudalua_element {
  CUDALUA_ELEMENT_BOOL,
  CUDALUA_ELEMENT_INT8,
  CUDALUA_ELEMENT_INT16,
  CUDALUA_ELEMENT_INT32,
  CUDALUA_ELEMENT_INT64,
  CUDALUA_ELEMENT_UINT8,
  CUDALUA_ELEMENT_UINT16,
  CUDALUA_ELEMENT_UINT32,
  CUDALUA_ELEMENT_UINT64,
  CUDALUA_ELEMENT_FLOAT16,
  CUDALUA_ELEMENT_BFLOAT16,
  CUDALUA_ELEMENT_FLOAT32,
  CUDALUA_ELEMENT_FLOAT64,
  CUDALUA_ELEMENT_COMPLEX64,
  CUDALUA_ELEMENT_COMPLEX128,
  CUDALUA_ELEMENT_VOID,
  CUDALUA_ELEMENT_LAUNCH, /* a cudalua_launch_info, which the launch path fills in */
  CUDALUA_ELEMENT_OTHER
};

enum cudalua_form {
  CUDALUA_FORM_VALUE,
  CUDALUA_FORM_POINTER,
  /* cudalua::array<T, N>: the data pointer, N extents and N strides, 8 bytes each */
  CUDALUA_FORM_ARRAY,
  CUDALUA_FORM_ROWS /* T ** */
};

/* Where each fact lies in the 64-bit code that the compiler gives a parameter. All but the form and
   the rank describe the element: the value itself, or what a pointer or an array refers to. */
enum cudalua_code_shift {
  CUDALUA_CODE_ELEMENT = 0,   /* 8 bits */
  CUDALUA_CODE_FORM = 8,      /* 2 bits */
  CUDALUA_CODE_CONST = 10,    /* 1 bit */
  CUDALUA_CODE_ANY_SIGN = 11, /* 1 bit: char and plain enums, whose sign compilers disagree on */
  CUDALUA_CODE_RANK = 12,     /* 4 bits */
  CUDALUA_CODE_LANES = 16,    /* 4 bits: 4 for float4, 0 for float */
  CUDALUA_CODE_ALIGN = 20,    /* 12 bits */
  CUDALUA_CODE_SIZE = 32
};

#define CUDALUA_FAULT_VALUES 12
#define CUDALUA_FAULT_TEXT 1024

/* The first failing thread's report, in memory that the host can read. In `text`, %d, %b and %g
   stand for the next value (an integer, a boolean, the bits of a double), %n for the next two (whether a number
   is an integer, and its bits), %s for the next four (the start of a string), %t for the block and thread, and %% for a
   percent sign. */
typedef struct cudalua_fault {
  unsigned int ready;
  unsigned int has_place;           /* the text starts with a file and a line */
  unsigned int caller;              /* or else, from the launch */
  unsigned int block[3], thread[3]; /* from 0 */
  long long values[CUDALUA_FAULT_VALUES];
  char text[CUDALUA_FAULT_TEXT];
} cudalua_fault;

/* In device memory, so that threads can race for the record and poll it cheaply. */
typedef struct cudalua_status {
  unsigned int claimed;
  cudalua_fault *fault;
  unsigned long long grid_barrier;
} cudalua_status;

typedef struct cudalua_launch_info {
  cudalua_status *status;
  unsigned int shared_bytes; /* dynamic */
  unsigned int caller;       /* the host's number for the line that launched it, or 0 */
  /* The key for random draws. A graph's parameters are frozen, so there it is mixed from `key` plus `*key_base`. */
  unsigned long long key;
  const unsigned long long *key_base;
  /* On a GPU, for a Lua kernel that needs a heap; see heap.cuh. With a slot for every block, there are no locks. */
  long long *heaps;
  unsigned int *heap_locks;
  unsigned int heap_slots;
} cudalua_launch_info;

/* Launch n after seeding has the key mix(mix(seed) + n * CUDALUA_KEY_STEP). The mix is SplitMix64's. */
#define CUDALUA_KEY_STEP 0x9e3779b97f4a7c15ULL
static inline unsigned long long cudalua_mix(unsigned long long x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}

#endif
