/* Counts the different blocks that a loop of ROUNDS allocations gets. */
enum { ROUNDS = 100, BLOCK_BYTES = 1 << 20, FEW_BLOCKS = 4 };

typedef struct {
  void *addresses[ROUNDS];
  int count;
} AddressSet;

static void note_address(AddressSet *set, void *address) {
  for (int i = 0; i < set->count; i++)
    if (set->addresses[i] == address) return;
  set->addresses[set->count++] = address;
}
