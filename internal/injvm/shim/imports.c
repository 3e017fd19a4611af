// A library calls another's function through a word of its global offset table. This replaces that word. It runs
// under a lock of the dynamic linker's, where Go cannot, so no library is unloaded meanwhile.
#include "imports.h"
#include "shim.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT
};
#else
enum {
    CALL_SLOT = R_X86_64_JUMP_SLOT,
    ADDRESS_SLOT = R_X86_64_GLOB_DAT
};
#endif

struct pass {
    struct jprof_redirect *redirect;
    uint64_t loads;
    bool unfinished; // a library was still being linked
};

static bool contains(const struct dl_phdr_info *library, uintptr_t address) {
    for (const ElfW(Phdr) *p = library->dlpi_phdr; p < library->dlpi_phdr + library->dlpi_phnum; p++) {
        if (p->p_type == PT_LOAD && address - library->dlpi_addr - p->p_vaddr < p->p_memsz) {
            return true;
        }
    }
    return false;
}

// Returns an entry of the dynamic section, or 0.
static uintptr_t dynamic_value(const struct dl_phdr_info *library, int64_t tag) {
    for (const ElfW(Phdr) *p = library->dlpi_phdr; p < library->dlpi_phdr + library->dlpi_phnum; p++) {
        const ElfW(Dyn) *entry = (void *)(library->dlpi_addr + p->p_vaddr);
        for (; p->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == tag) {
                return entry->d_un.d_val;
            }
        }
    }
    return 0;
}

// The linker relocates these addresses only where the section is writable.
static const void *dynamic_address(const struct dl_phdr_info *library, int64_t tag) {
    uintptr_t value = dynamic_value(library, tag);
    return (void *)(contains(library, value) ? value : library->dlpi_addr + value);
}

// A page that refuses the store is one that the linker has finished and protected.
static void replace(uintptr_t slot, uintptr_t value) {
    ucontext_t caller; // which may have blocked the signal of a fault
    pthread_sigmask(SIG_BLOCK, NULL, &caller.uc_sigmask);
    jprof_allow_faults(&caller);
    size_t size = (size_t)getpagesize();
    void *page = (void *)(slot & -size);
    if (!jprof_store(slot, value) && mprotect(page, size, PROT_READ | PROT_WRITE) == 0) {
        jprof_store(slot, value);
        mprotect(page, size, PROT_READ);
    }
    pthread_sigmask(SIG_SETMASK, &caller.uc_sigmask, NULL);
}

static void visit_relocations(const struct dl_phdr_info *library, const ElfW(Rela) * table, size_t from, size_t bytes,
                              struct pass *pass) {
    const ElfW(Sym) *symbols = dynamic_address(library, DT_SYMTAB);
    const char *names = dynamic_address(library, DT_STRTAB);
    for (const ElfW(Rela) *r = table + from; r < table + bytes / sizeof *r; r++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(r->r_info)];
        if ((ELF64_R_TYPE(r->r_info) != CALL_SLOT && ELF64_R_TYPE(r->r_info) != ADDRESS_SLOT) ||
            symbol->st_shndx != SHN_UNDEF || strcmp(names + symbol->st_name, pass->redirect->name) != 0) {
            continue;
        }
        // Until its first call, a lazily bound word points into its own library.
        uintptr_t slot = library->dlpi_addr + r->r_offset, target = *(volatile uintptr_t *)slot;
        if (pass->redirect->from == NULL) {
            pass->redirect->from = (void (*)(void))target;
        }
        if (target == (uintptr_t)pass->redirect->from || contains(library, target)) {
            replace(slot, (uintptr_t)pass->redirect->to);
        } else if (target < library->dlpi_addr && (target == 0 || contains(library, library->dlpi_addr + target))) {
            pass->unfinished = true;
        }
    }
}

static int visit_library(struct dl_phdr_info *library, size_t size, void *data) {
    struct pass *pass = data;
    (void)size;
    pass->loads = library->dlpi_adds;
    if (pass->loads == pass->redirect->loads) {
        return 1;
    }
    uintptr_t only_in = pass->redirect->only_in;
    if (only_in != 0 ? contains(library, only_in) : !contains(library, (uintptr_t)visit_library)) {
        visit_relocations(library, dynamic_address(library, DT_JMPREL), 0, dynamic_value(library, DT_PLTRELSZ), pass);
        // The relative ones come first, and name no symbol.
        visit_relocations(library, dynamic_address(library, DT_RELA), dynamic_value(library, DT_RELACOUNT),
                          dynamic_value(library, DT_RELASZ), pass);
    }
    return 0;
}

void jprof_redirect_imports(struct jprof_redirect *redirect) {
    struct pass pass = {.redirect = redirect};
    dl_iterate_phdr(visit_library, &pass);
    if (!pass.unfinished) {
        redirect->loads = pass.loads;
    }
}
