/* The device memory routines: OpenMP 5.2, section 18.8. */
#include "check.h"
#include <stdatomic.h>
#include <unistd.h>

#define HOST omp_get_initial_device()
enum { INITIAL_DEVICE = -1, NO_DEVICE = 99, COUNT = 100, BYTES = COUNT * sizeof(int) };

void *llvm_omp_target_alloc_host(size_t, int), llvm_omp_target_free_host(void *, int);
void *llvm_omp_target_alloc_shared(size_t, int), llvm_omp_target_free_shared(void *, int);
void *llvm_omp_target_alloc_device(size_t, int), llvm_omp_target_free_device(void *, int);
void *llvm_omp_target_lock_mem(void *, size_t, int), llvm_omp_target_unlock_mem(void *, int);
int __tgt_activate_record_replay(int64_t, uint64_t, void *, bool, bool, uint64_t *);

/* New memory of `device` with `count` rising numbers. */
static int *ramp_on(int device, long count, int first) {
  int *numbers = omp_target_alloc(count * sizeof(int), device), *ramp = new_ramp(count, first);
  CHECK_EQUAL(omp_target_memcpy(numbers, ramp, count * sizeof(int), 0, 0, device, HOST), 0);
  free(ramp);
  return numbers;
}

/* A copy on the host of `count` numbers of `device`. */
static int *fetch(const int *numbers, long count, int device) {
  int *copy = malloc(count * sizeof(int));
  CHECK_EQUAL(omp_target_memcpy(copy, numbers, count * sizeof(int), 0, 0, HOST, device), 0);
  return copy;
}

static void add_one(int *numbers) {
#pragma omp target is_device_ptr(numbers)
  for (int i = 0; i < COUNT; i++)
    numbers[i]++;
}

/* Runs `check` for each pair of the first device, the last and the host. */
static void for_each_pair(void (*check)(int to, int from)) {
  int devices[] = {0, omp_get_num_devices() - 1, HOST, INITIAL_DEVICE};
  for (int pair = 0; pair < 16; pair++)
    check(devices[pair / 4], devices[pair % 4]);
}

CASE(a_region_uses_allocated_memory) {
  int *numbers = ramp_on(0, COUNT, 0);
  add_one(numbers);
  CHECK_RAMP(fetch(numbers, COUNT, 0), COUNT, 1);
  omp_target_free(numbers, 0);
}

CASE(nothing_to_do_is_no_failure) {
  CHECK(!omp_target_alloc(0, 0) && !omp_target_alloc(0, HOST));
  omp_target_free(NULL, 0);
  CHECK_EQUAL(omp_target_memcpy(NULL, NULL, 0, 0, 0, 0, HOST), 0);
  CHECK(!omp_target_memset(NULL, 1, 0, 0));
  CHECK(!omp_target_is_present(NULL, 0) && !omp_get_mapped_ptr(NULL, 0));
}

static void check_copy(int to_device, int from_device) {
  int *to = ramp_on(to_device, COUNT, 0), *from = ramp_on(from_device, COUNT, 1000);
  CHECK_EQUAL(omp_target_memcpy(to, from, 10 * sizeof(int), 8, 20, to_device, from_device), 0);
  int *found = fetch(to, COUNT, to_device);
  for (int i = 0; i < COUNT; i++)
    CHECK_EQUAL(found[i], i >= 2 && i < 12 ? 1003 + i : i);
  omp_target_free(to, to_device);
  omp_target_free(from, from_device);
}

CASE(copies_go_between_any_two_devices) { for_each_pair(check_copy); }

enum { MOST_RANK = 5 };

/* The arguments of omp_target_memcpy_rect. Index 0 is the destination's, and 1 the source's. */
typedef struct {
  int rank;
  size_t volume[MOST_RANK], offsets[2][MOST_RANK], sizes[2][MOST_RANK], counts[2];
} Rectangle;

static Rectangle random_rectangle(int rank, bool is_one_array) {
  Rectangle r = {rank, .counts = {1, 1}};
  for (int axis = 0; axis < rank; axis++) {
    r.volume[axis] = 1 + rand() % 3;
    for (int side = 0; side < 2; side++) {
      r.sizes[side][axis] = side && is_one_array ? r.sizes[0][axis] : r.volume[axis] + rand() % 3;
      r.offsets[side][axis] = rand() % (r.sizes[side][axis] - r.volume[axis] + 1);
      r.counts[side] *= r.sizes[side][axis];
    }
  }
  return r;
}

/* The index in the source from which element `index` of the destination comes, or -1. */
static long source_of(const Rectangle *r, size_t index) {
  long source = 0, pitch = 1;
  for (int axis = r->rank - 1; axis >= 0; axis--) {
    size_t place = index % r->sizes[0][axis] - r->offsets[0][axis];
    if (place >= r->volume[axis])
      return -1;
    source += (place + r->offsets[1][axis]) * pitch;
    index /= r->sizes[0][axis], pitch *= r->sizes[1][axis];
  }
  return source;
}

static void check_rectangle(int rank, int to_device, int from_device, bool is_one_array) {
  Rectangle r = random_rectangle(rank, is_one_array);
  int first = is_one_array ? 0 : 100000;
  int *to = ramp_on(to_device, r.counts[0], 0), *from = is_one_array ? to : ramp_on(from_device, r.counts[1], first);
  CHECK_EQUAL(omp_target_memcpy_rect(to, from, sizeof(int), rank, r.volume, r.offsets[0], r.offsets[1], r.sizes[0],
                                     r.sizes[1], to_device, from_device), 0);
  int *found = fetch(to, r.counts[0], to_device);
  for (long i = 0; i < r.counts[0]; i++)
    CHECK_EQUAL(found[i], source_of(&r, i) < 0 ? i : first + source_of(&r, i));
}

static void check_each_rank(int to_device, int from_device) {
  for (int rank = 1; rank <= MOST_RANK; rank++)
    check_rectangle(rank, to_device, from_device, false);
}

CASE(rectangles_go_between_any_two_devices) {
  CHECK(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, HOST) >= MOST_RANK);
  for_each_pair(check_each_rank);
}

CASE(an_overlapping_copy_gives_what_the_source_held) {
  for (int round = 0; round < 32; round++)
    check_rectangle(1 + round / 2 % 4, round % 2 ? 0 : HOST, round % 2 ? 0 : HOST, true);
}

CASE(a_fill_takes_the_lowest_byte) {
  for (int device = 0; device <= HOST; device += HOST) {
    int *numbers = ramp_on(device, COUNT, 0);
    CHECK(omp_target_memset(numbers + 1, 0x701, 2 * sizeof(int), device) == numbers + 1);
    int *found = fetch(numbers, COUNT, device);
    for (int i = 0; i < COUNT; i++)
      CHECK_EQUAL(found[i], i == 1 || i == 2 ? 0x01010101 : i);
  }
}

CASE(asynchronous_routines_return_at_once_and_keep_their_dependences) {
  int *on_device = ramp_on(0, COUNT, 0), *source = new_ramp(COUNT, 0), *result = new_ramp(COUNT, 0);
  atomic_bool have_returned = false;
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : on_device)
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : on_device) shared(have_returned)
    {
      while (!have_returned)
        usleep(100);
      fill_ramp(source, COUNT, 500);
    }
    CHECK_EQUAL(omp_target_memcpy_async(on_device, source, BYTES, 0, 0, 0, HOST, 1, &order), 0);
    CHECK(omp_target_memset_async(on_device + 11, 0, sizeof(int), 0, 1, &order) == on_device + 11);
    size_t volume[] = {10, 2}, offsets[] = {0, 1}, sizes[] = {10, 10};
    CHECK_EQUAL(omp_target_memcpy_rect_async(result, on_device, sizeof(int), 2, volume, offsets, offsets, sizes, sizes,
                                             HOST, 0, 1, &order), 0);
    /* The routine has read its arrays. */
    volume[0] = offsets[1] = sizes[1] = 0;
    have_returned = true;
#pragma omp taskwait depend(in : on_device)
    for (int i = 0; i < COUNT; i++)
      CHECK_EQUAL(result[i], i == 11 ? 0 : i % 10 == 1 || i % 10 == 2 ? 500 + i : i);
  }
}

CASE(taskwait_covers_an_asynchronous_copy) {
  int *on_device = ramp_on(0, COUNT, 7), *result = new_ramp(COUNT, 0);
  CHECK_EQUAL(omp_target_memcpy_async(result, on_device, BYTES, 0, 0, HOST, 0, 0, NULL), 0);
#pragma omp taskwait
  CHECK_RAMP(result, COUNT, 7);
}

CASE(an_association_is_a_mapping_that_no_construct_ends) {
  int *host = new_ramp(COUNT, 0), *on_device = ramp_on(0, 2 * COUNT, 1000);
  for (int again = 0; again < 2; again++)
    CHECK_EQUAL(omp_target_associate_ptr(host, on_device, BYTES, BYTES, 0), 0);
  CHECK(mapped(host + 3) == on_device + COUNT + 3 && !is_present(host + COUNT));
#pragma omp target exit data map(delete : host[0 : COUNT])
#pragma omp target update from(host[0 : COUNT])
  CHECK_RAMP(host, COUNT, 1000 + COUNT);
  CHECK_EQUAL(omp_target_disassociate_ptr(host, 0), 0);
  CHECK(!is_present(host));
  CHECK(omp_target_is_present(host, HOST) && omp_get_mapped_ptr(host, INITIAL_DEVICE) == host);
}

/* To the routines, a mapping's memory is as another library's. */
CASE(memory_from_elsewhere_can_be_associated) {
  int *owner = new_ramp(COUNT, 50), *host = new_ramp(COUNT, 0);
#pragma omp target enter data map(to : owner[0 : COUNT])
  CHECK_EQUAL(omp_target_associate_ptr(host, mapped(owner), BYTES, 0, 0), 0);
#pragma omp target update from(host[0 : COUNT])
  CHECK_RAMP(host, COUNT, 50);
  CHECK_EQUAL(omp_target_disassociate_ptr(host, 0), 0);
}

CASE(host_and_shared_memory_serve_both_sides) {
  int *pinned = llvm_omp_target_alloc_host(BYTES, 0), *shared = llvm_omp_target_alloc_shared(BYTES, 0);
  int *from_libomp = omp_alloc(BYTES, llvm_omp_target_shared_mem_alloc), *all[] = {pinned, shared, from_libomp};
  for (int i = 0; i < 3; i++) {
    CHECK(NEWER(omp_target_is_accessible)(all[i], BYTES, 0) && NEWER(omp_target_is_accessible)(all[i], BYTES, HOST));
    add_one(fill_ramp(all[i], COUNT, i));
    CHECK_RAMP(all[i], COUNT, i + 1);
  }
  llvm_omp_target_free_host(pinned, 0);
  llvm_omp_target_free_shared(shared, 0);
  omp_free(from_libomp, llvm_omp_target_shared_mem_alloc);
}

CASE(only_what_a_side_reaches_is_accessible) {
  int (*is_accessible)(const void *, size_t, int) = NEWER(omp_target_is_accessible);
  int *on_device = llvm_omp_target_alloc_device(BYTES, 0), *host = new_ramp(COUNT, 0);
  CHECK(is_accessible(on_device, BYTES, 0) && is_accessible(host, BYTES, HOST));
  CHECK(!is_accessible(on_device, BYTES + 1, 0) && !is_accessible(NULL, 1, 0));
  CHECK_EQUAL(is_accessible(on_device, BYTES, HOST), DEVICE == CPU);
  if (is_accessible(host, BYTES, 0)) {
    add_one(host);
    CHECK_RAMP(host, COUNT, 1);
  }
  llvm_omp_target_free_device(on_device, 0);
}

CASE(a_region_uses_locked_memory_in_place) {
  int *host = new_ramp(COUNT, 0), *locked = llvm_omp_target_lock_mem(host, BYTES, 0);
  CHECK(locked && llvm_omp_target_lock_mem(host + 1, sizeof(int), 0) == locked + 1);
  llvm_omp_target_unlock_mem(host + 1, 0);
  add_one(locked);
  llvm_omp_target_unlock_mem(host, 0);
  CHECK_RAMP(host, COUNT, 1);
  expect_message("llvm_omp_target_unlock_mem: %p is not locked on device 0", host);
  llvm_omp_target_unlock_mem(host, 0);
}

CASE(only_a_gpu_has_memory_for_a_team) {
  size_t (*limit)(int, int) = dlsym(RTLD_DEFAULT, "omp_get_gprivate_limit");
  CHECK_EQUAL(limit(0, 0) >= 48 << 10, DEVICE != CPU);
  CHECK_EQUAL(limit(HOST, 0), 0);
}

CASE(a_wrong_device_is_a_failure_with_a_reason) {
  int host[COUNT];
  expect_message("omp_target_alloc: there is no device 99");
  CHECK(!omp_target_alloc(BYTES, NO_DEVICE));
  expect_message("omp_target_memcpy_async: there is no device -2");
  CHECK(omp_target_memcpy_async(host, host, 1, 0, 0, HOST, -2, 0, NULL));
  expect_message("omp_target_is_present: there is no device 99");
  CHECK(!omp_target_is_present(host, NO_DEVICE));
  expect_message("omp_target_associate_ptr: device * is the host");
  CHECK(omp_target_associate_ptr(host, host, BYTES, 0, HOST));
}

CASE(a_wrong_range_is_a_failure_with_a_reason) {
  int *host = new_ramp(COUNT, 0), *on_device = ramp_on(0, COUNT, 1000);
  expect_message("omp_target_alloc: *more than there is");
  CHECK(!omp_target_alloc(SIZE_MAX / 2, 0));
  expect_message("omp_target_memcpy: src is null");
  CHECK(omp_target_memcpy(host, NULL, 1, 0, 0, HOST, 0));
  expect_message("omp_target_memcpy: src names 400 bytes * leave the allocation of 400 bytes at %p", on_device);
  CHECK(omp_target_memcpy(host, on_device, BYTES, 0, 4, HOST, 0));
  expect_message("omp_target_memset: ptr * pass the end of the address space");
  CHECK(!omp_target_memset(on_device, 0, -1, 0));
  size_t volume[] = {2, 8}, offsets[] = {0, 3}, sizes[] = {10, 10};
  expect_message("omp_target_memcpy_rect: in dimension 1, 8 elements from offset 3 leave the 10 of dst");
  CHECK(omp_target_memcpy_rect(host, on_device, sizeof(int), 2, volume, offsets, offsets, sizes, sizes, HOST, 0));
  expect_message("omp_target_disassociate_ptr: no mapping starts at %p", host);
  CHECK(omp_target_disassociate_ptr(host, 0));
  expect_message("omp_target_free: * it is 4 bytes into one");
  omp_target_free(on_device + 1, 0);
  CHECK_RAMP(host, COUNT, 0);
  CHECK_RAMP(fetch(on_device, COUNT, 0), COUNT, 1000);
  omp_target_free(on_device, 0);
  expect_message("omp_target_memcpy: src * has been freed");
  CHECK(omp_target_memcpy(host, on_device, BYTES, 0, 0, HOST, 0));
  expect_message("omp_target_free: * it has been freed before");
  omp_target_free(on_device, 0);
}

CASE(recording_is_refused) {
  expect_message("recording and replaying kernels is unsupported");
  CHECK(__tgt_activate_record_replay(0, 1 << 20, NULL, true, false, &(uint64_t){0}));
}
