#include <offload.h>

OFFLOAD_KERNEL(third, (OFFLOAD_GLOBAL double *, value)) { *value /= 3.0; }
