#include <offload.h>

// Sound SPIR-V that no driver can build.
uint32_t defined_nowhere(uint32_t);

OFFLOAD_KERNEL(stranded, (OFFLOAD_GLOBAL uint32_t *, value)) { *value = defined_nowhere(*value); }
