/* both_releases LIBRARY_23
   A program for LLVM 22 opens the library for 23 privately. Each has its own state and its own forms. */
#include <assert.h>
#include <dlfcn.h>
#include <offload/OffloadAPI.h>

int main(int count, char **arguments) {
  assert(count == 2 && !olInit());
  void *library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
  assert(library);
  ol_result_t (*init)(const void *, ol_code_location_t *) = dlsym(library, "olInitWithCodeLoc");
  ol_result_t (*shut_down)(ol_code_location_t *) = dlsym(library, "olShutDownWithCodeLoc");
  ol_result_t error = shut_down(NULL);
  assert(error && error->Code == OL_ERRC_UNINITIALIZED);
  error = init((size_t[3]){0}, NULL);
  assert(error && error->Code == OL_ERRC_INVALID_SIZE);
  assert(!init(NULL, NULL) && !olShutDown() && olShutDown() && !shut_down(NULL));
}
