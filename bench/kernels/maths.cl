// The loops of maths.cu in OpenCL C, where the functions are instructions of the set OpenCL.std.

#define LOOP(name, T, term)                                                                        \
  kernel void name(global const float *in, global float *out, int steps) {                         \
    const int i = get_global_id(0);                                                                \
    T x = in[i], y = x / 2, sum = 0;                                                               \
    for (int step = 0; step < steps; step++, x += (T)0.001, y -= (T)0.001)                         \
      sum += term;                                                                                 \
    out[i] = sum;                                                                                  \
  }

LOOP(four_floats, float, exp(x) + sin(x) + log(x) + pow(x, y))
LOOP(expf_, float, exp(x))
LOOP(sinf_, float, sin(x))
LOOP(logf_, float, log(x))
LOOP(powf_, float, pow(x, y))
LOOP(tanhf_, float, tanh(x))
LOOP(erff_, float, erf(x))
LOOP(four_doubles, double, exp(x) + sin(x) + log(x) + pow(x, y))
