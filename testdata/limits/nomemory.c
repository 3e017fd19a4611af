// Preloaded, it lets the agent's threads map memory $MAPPINGS times, and then fails as a limit on locked memory does.
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    static atomic_int count;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, "jprof") == 0 && count++ >= atoi(getenv("MAPPINGS"))) {
        errno = EAGAIN;
        return MAP_FAILED;
    }
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}
