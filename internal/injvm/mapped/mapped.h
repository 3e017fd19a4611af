#pragma once

#include <stddef.h>
#include <stdint.h>

// Maps the first size bytes of the file whose ELF header is loaded, and was just read, at start. Gives 0 if it cannot.
uintptr_t jprof_map_file(uintptr_t start, size_t size);
void jprof_unmap_file(uintptr_t address, size_t size);
