// Functions that stay imports in the SPIR-V of clang by itself, and in that of DPC++.

ushort __devicelib_ConvertFToBF16INTEL(const float *);
void __devicelib_ConvertFToBF16INTELVec2(const float *, ushort *);
void __devicelib_ConvertBF16ToFINTELVec2(const ushort *, float *);
float __devicelib_fabsf(float);
float __devicelib_scalbnf(float, int);

// It gives a bit for the memory into which `pointer` points.
__attribute__((noinline)) static int memory_of(int *pointer) {
  return (to_global(pointer) != NULL) | (to_local(pointer) != NULL) << 1 | (to_private(pointer) != NULL) << 2;
}

kernel void imports(global int *words, global long *longs, global float *floats) {
  atomic_inc(&words[0]);
  atomic_dec(&words[1]);
  atomic_min(&words[2], -2);
  atomic_min((global uint *)&words[3], -2u);
  words[4] = atomic_xchg(&words[5], 0);
  atom_max(&longs[0], -2l);
  atom_max((global ulong *)&longs[1], -2ul);

  local int shared;
  int own;
  words[5] += memory_of(words) | memory_of(&shared) << 3 | memory_of(&own) << 6;

  ushort bfloats[2];
  words[6] = __devicelib_ConvertFToBF16INTEL(floats);
  __devicelib_ConvertFToBF16INTELVec2(floats, bfloats);
  __devicelib_ConvertBF16ToFINTELVec2(bfloats, floats);
  floats[2] = __devicelib_fabsf(floats[1]);
  floats[3] = __devicelib_scalbnf(floats[1], 2);
}
