/* The calls that compilers make, for the cases that make them by hand. */
#pragma once
#include "check.h"

enum {
  TO = 0x1,
  FROM = 0x2,
  ALWAYS = 0x4,
  DELETE = 0x8,
  POINTER_AND_OBJECT = 0x10,
  PARAMETER = 0x20,
  PRIVATE = 0x80,
  LITERAL = 0x100,
  IMPLICIT = 0x200,
  CLOSE = 0x400,
  PRESENT = 0x1000,
  HOLD = 0x2000,
  ATTACH = 0x4000,
};
#define MEMBER_OF(index) ((int64_t)((index) + 1) << 48)
enum { DEFAULT_DEVICE = -1, MOST_ENTRIES = 32 };

/* The entries of one construct. */
typedef struct {
  int count;
  void *bases[MOST_ENTRIES], *begins[MOST_ENTRIES];
  int64_t sizes[MOST_ENTRIES], types[MOST_ENTRIES];
} Entries;
#define ARRAYS(entries) (entries)->count, (entries)->bases, (entries)->begins, (entries)->sizes, (entries)->types
#define ARRAY_TYPES int32_t, void **, void **, int64_t *, int64_t *

/* Returns the new entry's index. */
static inline int add_entry(Entries *entries, void *base, void *begin, int64_t size, int64_t type) {
  int index = entries->count++;
  CHECK(index < MOST_ENTRIES);
  entries->bases[index] = base, entries->begins[index] = begin;
  entries->sizes[index] = size, entries->types[index] = type;
  return index;
}

static inline void add_literal(Entries *entries, intptr_t value) {
  add_entry(entries, (void *)value, (void *)value, sizeof value, LITERAL | PARAMETER);
}

typedef struct {
  uint32_t version, count;
  void **bases, **begins;
  int64_t *sizes, *types;
  void **names, **mappers;
  uint64_t trip_count, flags;
  uint32_t teams[3], threads[3], shared_bytes;
} KernelArguments;

static inline KernelArguments arguments_of(Entries *entries) { return (KernelArguments){3, ARRAYS(entries)}; }

/* A row of the table of regions and variables, as LLVM 20 and later write it. */
typedef struct {
  uint64_t zero;
  uint16_t version, kind;
  uint32_t flags;
  void *address;
  const char *name;
  uint64_t size, data;
  void *extra;
} Symbol;

typedef struct {
  const void *start, *end;
  Symbol *first_symbol, *end_of_symbols;
} Image;

typedef struct {
  int32_t image_count;
  Image *images;
  Symbol *first_symbol, *end_of_symbols;
} Descriptor;

void __tgt_register_lib(Descriptor *);
void __tgt_unregister_lib(Descriptor *);
void __tgt_target_data_begin_mapper(void *location, int64_t device, ARRAY_TYPES, void **names, void **mappers);
void __tgt_target_data_end_mapper(void *location, int64_t device, ARRAY_TYPES, void **names, void **mappers);
void __tgt_target_data_update_mapper(void *location, int64_t device, ARRAY_TYPES, void **names, void **mappers);
int __tgt_target_kernel(void *location, int64_t device, int32_t teams, int32_t threads, void *key, KernelArguments *);

static inline void enter_data(Entries *entries) {
  __tgt_target_data_begin_mapper(NULL, DEFAULT_DEVICE, ARRAYS(entries), NULL, NULL);
}

static inline void exit_data(Entries *entries) {
  __tgt_target_data_end_mapper(NULL, DEFAULT_DEVICE, ARRAYS(entries), NULL, NULL);
}

static inline void update_data(Entries *entries) {
  __tgt_target_data_update_mapper(NULL, DEFAULT_DEVICE, ARRAYS(entries), NULL, NULL);
}

/* Runs a region that has no `teams` construct. */
static inline void run_region(void *key, Entries *entries) {
  KernelArguments arguments = arguments_of(entries);
  CHECK_EQUAL(__tgt_target_kernel(NULL, DEFAULT_DEVICE, -1, 0, key, &arguments), 0);
}

#if __clang_major__ < 20
typedef struct {
  void *address;
  const char *name;
  uint64_t size;
  uint32_t flags, data;
} OwnSymbol;
#else
typedef Symbol OwnSymbol;
#endif
#if __clang_major__ < 21
#define SYMBOL_SECTION "omp_offloading_entries"
#else
#define SYMBOL_SECTION "llvm_offload_entries"
#endif
extern OwnSymbol first_own_symbol[] __asm__("__start_" SYMBOL_SECTION);
extern OwnSymbol end_of_own_symbols[] __asm__("__stop_" SYMBOL_SECTION);

/* The key of the one target region in `function`. Its parameters are the variables that it uses, in the order of their
   first use. */
#define KEY_OF(function) key_of("_" #function "_l")
static inline void *key_of(const char *part_of_name) {
  OwnSymbol *symbol = first_own_symbol;
  while (symbol < end_of_own_symbols && !(symbol->name && strstr(symbol->name, part_of_name)))
    symbol++;
  CHECK(symbol < end_of_own_symbols);
  return symbol->address;
}
