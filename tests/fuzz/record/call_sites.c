/* The search for calls in a library. What is no ELF file is taken as code of each processor. */
#include "record/native/call_sites.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/native/instructions.h"
#include "tests/fuzz/fuzz.h"

static void search_library(const uint8_t *data, size_t size)
{
    static const char *const callees[] = {"getaddrinfo", NULL};
    struct call_sites sites = {0};
    int fd = memfd_create("library", 0);
    EXPECT(write(fd, data, size) == (ssize_t)size);
    call_sites_find(fd, "Java_", callees, &sites);
    for (size_t i = 0; i < sites.count; i++)
        EXPECT(sites.items[i].offset < sites.items[i].return_offset &&
               sites.items[i].return_offset < size);
    free(sites.items);
    close(fd);
}

static void decode(const struct instruction_set *set, const uint8_t *data, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        struct code code = {data + at, size - at, at};
        EXPECT(set->decode(code).size <= code.size);
        set->slot_of_stub(code);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0) {
        search_library(data, size);
    } else {
        decode(instruction_set_of(EM_X86_64), data, size);
        decode(instruction_set_of(EM_AARCH64), data, size);
    }
    return 0;
}
