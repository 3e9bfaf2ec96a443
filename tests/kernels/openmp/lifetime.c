// Constructors and destructors, each of which adds a digit to a number. Neither their order here
// nor the order of their names or of their priorities as text is the order in which they must run.
#include "kernel.h"

// Volatile, or the optimiser runs the constructors itself.
EXPORTED volatile unsigned constructed;
// Set by the host to memory that outlives the program.
EXPORTED unsigned *destroyed;

static void note(volatile unsigned *number, unsigned digit) {
  if (number) *number = *number * 10 + digit;
}

__attribute__((constructor)) void a_start(void) { note(&constructed, 3); }
__attribute__((constructor(200))) void c_start(void) { note(&constructed, 1); }
__attribute__((constructor(1000))) void b_start(void) { note(&constructed, 2); }

__attribute__((destructor(1000))) void a_end(void) { note(destroyed, 5); }
__attribute__((destructor(200))) void b_end(void) { note(destroyed, 6); }
__attribute__((destructor)) void c_end(void) { note(destroyed, 4); }

KERNEL mark(void) { note(destroyed, 9); }
