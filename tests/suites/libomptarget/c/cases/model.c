/* Random constructs, compared after each with a simple model of OpenMP 5.2, sections 5.8.3 and 5.9.

   The host's memory is a row of cells of different sizes. Items are ranges of cells, and a cell's first bytes may serve
   as a pointer. OFFLOAD_MODEL_SEED and OFFLOAD_MODEL_OPERATIONS change a run. */
#include "direct.h"
#include <stdio.h>

enum { CELLS = 48, NONE = -1, POINTER = sizeof(void *) };

/* An entry of a construct. Its cells are `first` to `end`. */
typedef struct {
  int first, end;
  int64_t type;
  /* The cell that holds its base pointer, or NONE. */
  int pointer;
} Item;

typedef struct {
  Entries entries;
  Item items[MOST_ENTRIES];
  int count;
  /* Which count it changes: HOLD or 0. */
  int64_t hold;
  /* The first cell of the mapping that each cell will be in, once it has been entered. */
  int owner[CELLS];
} Construct;

typedef struct {
  uint64_t random;
  size_t offsets[CELLS + 1];
  /* The memory that the library sees, what that should hold, and what the device's copies should hold. */
  char *memory, *host, *device, *scratch;
  /* The first cell of each cell's mapping, or NONE. */
  int owner[CELLS];
  /* The ordinary count and the hold count, at a mapping's first cell. */
  int counts[CELLS][2];
  bool is_attached[CELLS], is_defined[CELLS];
} Model;

static int below(Model *model, int limit) {
  model->random = model->random * 6364136223846793005 + 1442695040888963407;
  return (model->random >> 33) % limit;
}

/* Gives `bits` once in `times`. */
static int64_t sometimes(Model *model, int times, int64_t bits) { return below(model, times) ? 0 : bits; }

static char *address_of(Model *model, int cell) { return model->memory + model->offsets[cell]; }

static size_t bytes_of(Model *model, int first, int end) { return model->offsets[end] - model->offsets[first]; }

/* Puts new numbers into a cell of `copy`. */
static char *scribble(Model *model, char *copy, int cell) {
  char *start = memset(copy + model->offsets[cell], below(model, 256), bytes_of(model, cell, cell + 1));
  memcpy(start, &model->random, POINTER);
  return start;
}

static void change_on_host(Model *model, int cell) {
  memcpy(address_of(model, cell), scribble(model, model->host, cell), bytes_of(model, cell, cell + 1));
}

static void change_on_device(Model *model, int cell) {
  char *start = model->device + model->offsets[cell], pointer[POINTER];
  memcpy(pointer, start, POINTER);
  scribble(model, model->device, cell);
  if (model->is_attached[cell])
    memcpy(start, pointer, POINTER);
  write_device(address_of(model, cell), start, bytes_of(model, cell, cell + 1));
  model->is_defined[cell] = true;
}

/* An attached pointer is copied in neither direction. */
static void copy(Model *model, Item item, char *to, const char *from) {
  for (int cell = item.first; cell < item.end; cell++) {
    size_t start = model->offsets[cell] + (model->is_attached[cell] ? POINTER : 0);
    memcpy(to + start, from + start, model->offsets[cell + 1] - start);
    model->is_defined[cell] = true;
  }
}

/* Chooses cells that lie in one mapping or in none. With `creates`, the latter become a mapping. */
static Item choose_item(Model *model, Construct *construct, bool creates) {
  int first = below(model, CELLS), end = first + 1, *owner = construct->owner;
  for (int more = below(model, 7); more && end < CELLS && owner[end] == owner[first]; more--)
    end++;
  for (int cell = end - 1; creates && owner[first] == NONE; cell--)
    owner[cell] = first;
  return (Item){first, end, construct->hold, NONE};
}

static int add_item(Model *model, Construct *construct, Item item, void *base) {
  construct->items[construct->count++] = item;
  return add_entry(&construct->entries, base, address_of(model, item.first), bytes_of(model, item.first, item.end), item.type);
}

/* Adds a range, a struct with members, or a pointer with its target. `choose_type` gives their map types. */
static void add_clause(Model *model, Construct *construct, bool is_entry, int64_t (*choose_type)(Model *)) {
  Item item = choose_item(model, construct, is_entry);
  char *base = address_of(model, item.first);
  int shape = below(model, 4), length = item.end - item.first;
  if (shape != 1)
    item.type |= choose_type(model);
  if (model->owner[item.first] != NONE)
    item.type |= sometimes(model, 4, PRESENT);
  int parent = add_item(model, construct, item, base);
  if (shape == 1) {
    for (int cell = item.first; cell < item.end; cell += 1 + below(model, 3))
      add_item(model, construct, (Item){cell, cell + 1, construct->hold | MEMBER_OF(parent) | choose_type(model), NONE}, base);
  } else if (shape >= 2 && is_entry) {
    Item target = choose_item(model, construct, true);
    target.type |= choose_type(model);
    target.pointer = shape == 2 ? item.first + below(model, length) : below(model, CELLS);
    for (int other = 0; other < construct->count; other++)
      if (construct->items[other].pointer == target.pointer)
        target.pointer = NONE;
    if (target.pointer == NONE) {
      add_item(model, construct, target, address_of(model, target.first));
      return;
    }
    char *pointer = address_of(model, target.pointer), *value = address_of(model, target.first) - 8 * below(model, 3);
    memcpy(pointer, &value, POINTER);
    memcpy(model->host + model->offsets[target.pointer], &value, POINTER);
    if (shape == 2) {
      /* Older compilers cannot ask to leave a present pointer to present data alone. */
      bool is_present = model->owner[target.pointer] != NONE && model->owner[target.first] != NONE;
      target.type |= MEMBER_OF(parent) | POINTER_AND_OBJECT | (is_present ? ALWAYS : 0);
      add_item(model, construct, target, pointer);
    } else {
      add_item(model, construct, target, value);
      add_entry(&construct->entries, pointer, address_of(model, target.first), POINTER, ATTACH | (target.type & ALWAYS));
    }
  }
}

static void choose_construct(Model *model, Construct *construct, bool is_entry, int64_t (*choose_type)(Model *)) {
  memcpy(construct->owner, model->owner, sizeof model->owner);
  for (int clauses = 1 + below(model, 3); clauses; clauses--)
    add_clause(model, construct, is_entry, choose_type);
}

/* Applies the start of `construct` to the model. With `is_mapped`, the library has applied it too. */
static void model_entry(Model *model, Construct *construct, bool is_mapped) {
  bool is_new[CELLS], is_counted[CELLS] = {0};
  for (int cell = 0; cell < CELLS; cell++) {
    is_new[cell] = model->owner[cell] != construct->owner[cell];
    model->owner[cell] = construct->owner[cell];
  }
  for (Item *item = construct->items; item < construct->items + construct->count; item++) {
    int owner = model->owner[item->first];
    model->counts[owner][!!construct->hold] += !is_counted[owner];
    is_counted[owner] = true;
    if (item->type & TO && (is_new[owner] || item->type & ALWAYS))
      copy(model, *item, model->device, model->host);
  }
  for (Item *item = construct->items; item < construct->items + construct->count; item++) {
    if (item->pointer == NONE || model->owner[item->pointer] == NONE)
      continue;
    if (!is_new[item->pointer] && !is_new[item->first] && !(item->type & ALWAYS))
      continue;
    char *first = address_of(model, item->first), *value = *(char **)(model->host + model->offsets[item->pointer]);
    value = (char *)mapped(first) - (first - value);
    memcpy(model->device + model->offsets[item->pointer], &value, POINTER);
    model->is_attached[item->pointer] = true;
    /* The address that a finished region used is known only if the data is still mapped. */
    if (!is_mapped && is_new[item->first] && mapped(address_of(model, item->pointer)))
      read_device(model->device + model->offsets[item->pointer], address_of(model, item->pointer), POINTER);
  }
}

static bool is_unreferenced(Model *model, int owner) { return !model->counts[owner][0] && !model->counts[owner][1]; }

static void model_exit(Model *model, Construct *construct) {
  bool is_counted[CELLS] = {0};
  for (Item *item = construct->items; item < construct->items + construct->count; item++) {
    int owner = model->owner[item->first];
    if (owner == NONE)
      continue;
    int *count = &model->counts[owner][!!construct->hold];
    *count = item->type & DELETE ? 0 : *count - (*count && !is_counted[owner]);
    is_counted[owner] = true;
  }
  for (Item *item = construct->items; item < construct->items + construct->count; item++) {
    int owner = model->owner[item->first];
    if (owner != NONE && item->type & FROM && (is_unreferenced(model, owner) || item->type & ALWAYS))
      copy(model, *item, model->host, model->device);
  }
  for (int cell = 0; cell < CELLS; cell++) {
    if (model->owner[cell] != NONE && is_unreferenced(model, model->owner[cell]))
      model->owner[cell] = NONE, model->is_attached[cell] = model->is_defined[cell] = false;
  }
}

static int64_t entry_type(Model *model) { return (TO ^ sometimes(model, 3, TO)) | sometimes(model, 5, ALWAYS) | sometimes(model, 9, CLOSE); }
static int64_t exit_type(Model *model) { return (FROM ^ sometimes(model, 3, FROM)) | sometimes(model, 5, ALWAYS); }
static int64_t deleting_type(Model *model) { return sometimes(model, 2, DELETE); }
static int64_t to_type(Model *model) { return TO; }
static int64_t from_type(Model *model) { return FROM; }

/* Only what was copied to the device is copied back, since other bytes are undefined. */
static int64_t region_type(Model *model) {
  int64_t type = entry_type(model);
  return type & TO ? type | sometimes(model, 2, FROM) : type;
}

void invert_byte(char *byte) {
#pragma omp target
  *byte = ~*byte;
}

static void run_random_region(Model *model, Construct *construct) {
  choose_construct(model, construct, true, region_type);
  /* The kernel changes the last byte of the first item, unless that may be a pointer's. */
  Item first = construct->items[0];
  size_t last_byte = model->offsets[first.end] - 1;
  bool is_pointer = bytes_of(model, first.end - 1, first.end) == POINTER;
  char unused = 0, *byte = is_pointer ? &unused : model->memory + last_byte;
  add_entry(&construct->entries, byte, byte, is_pointer, PARAMETER | construct->hold | (is_pointer ? TO : 0));
  run_region(KEY_OF(invert_byte), &construct->entries);
  model_entry(model, construct, false);
  if (!is_pointer)
    model->device[last_byte] = ~model->device[last_byte];
  model_exit(model, construct);
}

static void run_random_update(Model *model, Construct *construct) {
  bool is_to_device = below(model, 2);
  choose_construct(model, construct, false, is_to_device ? to_type : from_type);
  update_data(&construct->entries);
  for (Item *item = construct->items; item < construct->items + construct->count; item++) {
    if (model->owner[item->first] != NONE && item->type & (TO | FROM))
      copy(model, *item, is_to_device ? model->device : model->host, is_to_device ? model->host : model->device);
  }
}

static void run_random_construct(Model *model) {
  Construct construct = {.hold = sometimes(model, 6, HOLD)};
  int kind = below(model, 10);
  if (kind < 2) {
    choose_construct(model, &construct, true, entry_type);
    enter_data(&construct.entries);
    model_entry(model, &construct, true);
  } else if (kind < 4) {
    run_random_region(model, &construct);
  } else if (kind < 5) {
    construct.hold = 0;
    run_random_update(model, &construct);
  } else {
    choose_construct(model, &construct, false, kind == 5 && !construct.hold ? deleting_type : exit_type);
    exit_data(&construct.entries);
    model_exit(model, &construct);
  }
}

static void compare(Model *model) {
  for (int cell = 0; cell < CELLS; cell++) {
    int owner = model->owner[cell];
    CHECK_EQUAL(is_present(address_of(model, cell)), owner != NONE);
    CHECK_EQUAL(is_present(address_of(model, cell + 1) - 1), owner != NONE);
    if (owner == NONE)
      continue;
    CHECK_EQUAL(mapped(address_of(model, cell)), (char *)mapped(address_of(model, owner)) + bytes_of(model, owner, cell));
    if (!model->is_defined[cell]) {
      if (model->is_attached[cell])
        CHECK_EQUAL(device_pointer(address_of(model, cell)), *(void **)(model->device + model->offsets[cell]));
      change_on_device(model, cell);
    }
    if (cell + 1 == CELLS || model->owner[cell + 1] != owner) {
      size_t bytes = bytes_of(model, owner, cell + 1);
      read_device(model->scratch, address_of(model, owner), bytes);
      CHECK_EQUAL(memcmp(model->scratch, model->device + model->offsets[owner], bytes), 0);
    }
  }
  CHECK_EQUAL(memcmp(model->memory, model->host, model->offsets[CELLS]), 0);
}

static long setting(const char *name, long fallback) { return getenv(name) ? atol(getenv(name)) : fallback; }

/* Runs a model of its own. `around` runs before and after each of its constructs. */
static void run_model(int index, long operations, void (*around)(bool is_before)) {
  long seed = setting("OFFLOAD_MODEL_SEED", 1);
  printf("seed\t%ld\n", seed);
  Model model = {.random = seed * 1000 + index};
  /* Small copies travel together, and large ones alone. */
  static const size_t sizes[] = {8, 8, 8, 16, 16, 24, 40, 256, 4104, 70000};
  for (int cell = 0; cell < CELLS; cell++) {
    model.offsets[cell + 1] = model.offsets[cell] + sizes[below(&model, sizeof sizes / sizeof *sizes)];
    model.owner[cell] = NONE;
  }
  size_t bytes = model.offsets[CELLS];
  model.memory = malloc(bytes), model.host = malloc(bytes), model.device = malloc(bytes), model.scratch = malloc(bytes);
  for (int cell = 0; cell < CELLS; cell++)
    change_on_host(&model, cell);
  for (long left = setting("OFFLOAD_MODEL_OPERATIONS", operations); left; left--) {
    for (int changes = 0; changes < 8; changes++)
      change_on_host(&model, below(&model, CELLS));
    int cell = below(&model, CELLS);
    if (model.owner[cell] != NONE)
      change_on_device(&model, cell);
    around(true);
    run_random_construct(&model);
    around(false);
    compare(&model);
  }
}

static void do_nothing(bool is_before) {}

CASE(one_thread) {
  for (int index = 0; index < (DEVICE == AMD ? 1 : 4); index++)
    run_model(index, DEVICE == AMD ? 100 : 1000, do_nothing);
}

static struct {
  int *data;
  int numbers[100];
} shared;

/* Every thread maps and releases the shared data, and must find it whole in between. */
static void hold_shared_data(bool is_before) {
  if (is_before) {
#pragma omp target enter data map(to : shared, shared.data[0 : 100])
  }
  int numbers[100];
  read_device(numbers, is_before ? shared.numbers : shared.data, sizeof numbers);
  CHECK_RAMP(numbers, 100, is_before ? 0 : 500);
  CHECK_EQUAL(device_pointer(&shared.data), mapped(shared.data));
  if (!is_before) {
#pragma omp target exit data map(release : shared, shared.data[0 : 100])
  }
}

static void run_beside_others(int index) { run_model(100 + index, DEVICE == AMD ? 15 : 400, hold_shared_data); }

CASE(several_threads_with_shared_data) {
  shared.data = new_ramp(100, 500);
  fill_ramp(shared.numbers, 100, 0);
  on_threads(4, run_beside_others);
  CHECK(!is_present(&shared) && !is_present(shared.data));
}
