kernel void halve(global double *value) { *value /= 2; }
