// Each pointer's last word must lie clear of the static array and of the other pointer's memory.

kernel void one_local(global uint *out, local volatile uint *first, uint words) {
  local volatile uint fixed[3];
  fixed[words % 3] = 100;
  first[0] = 20;
  first[words - 1] = 3;
  *out = fixed[words % 3] + first[0] + first[words - 1];
}

kernel void two_locals(global uint *out, local volatile uint *first, local volatile uint *second, uint words) {
  first[0] = 1000;
  first[words - 1] = 200;
  second[0] = 30;
  second[words - 1] = 4;
  *out = first[0] + first[words - 1] + second[0] + second[words - 1];
}
