#include "../../crates/offload/examples/saxpy/saxpy.c"
