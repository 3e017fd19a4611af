// Redirects the calls that other libraries make of a function.
#ifndef JPROF_IMPORTS_H
#define JPROF_IMPORTS_H

#include <stdbool.h>
#include <stdint.h>

struct jprof_redirect {
    const char *name;
    uintptr_t only_in;  // an address in the one library to cover, or 0 for all but ours
    void (*from)(void); // what the name resolves to; NULL is filled in from the library
    void (*to)(void);
    _Atomic uint64_t loads; // the dynamic linker's count of loaded libraries when all were last redirected
};

// It costs next to nothing unless one has been loaded since the last call.
void jprof_redirect_imports(struct jprof_redirect *redirect);

// guard_*.c: returns false if the word is not writable.
bool jprof_store(uintptr_t to, uint64_t value);

#endif
