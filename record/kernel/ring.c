#include "record/kernel/ring.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/error.h"

int ring_open(struct ring *ring, int fd, size_t size)
{
    size_t page = (size_t)getpagesize();
    void *own = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = (struct ring){.read_to = own == MAP_FAILED ? NULL : own, .size = size};
    void *kernels = ring->read_to ? mmap(NULL, page + size, PROT_READ, MAP_SHARED, fd, (off_t)page)
                                  : MAP_FAILED;
    if (kernels == MAP_FAILED)
        return fail_errno("cannot map a kernel ring");
    ring->written_to = kernels;
    ring->records = (const uint8_t *)kernels + page;
    return 0;
}

void ring_close(struct ring *ring)
{
    size_t page = (size_t)getpagesize();
    if (ring->read_to)
        munmap(ring->read_to, page);
    if (ring->written_to)
        munmap((void *)ring->written_to, page + ring->size);
}

size_t ring_next(struct ring *ring)
{
    if (!ring->end)
        ring->end = __atomic_load_n(ring->written_to, __ATOMIC_ACQUIRE);
    while (ring->next < ring->end) {
        const uint32_t *header = (const void *)(ring->records + (ring->next & (ring->size - 1)));
        uint32_t word = __atomic_load_n(header, __ATOMIC_ACQUIRE);
        if (word & BPF_RINGBUF_BUSY_BIT)
            break;
        size_t size = word & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT;
        ring->at = ring->next + BPF_RINGBUF_HDR_SZ;
        ring->next = ring->at + (size + 7) / 8 * 8;
        if (size && !(word & BPF_RINGBUF_DISCARD_BIT))
            return size;
    }
    return 0;
}

void ring_copy(const struct ring *ring, size_t offset, void *to, size_t size)
{
    size_t at = (ring->at + offset) & (ring->size - 1), before_wrap = MIN_OF(size, ring->size - at);
    memcpy(to, ring->records + at, before_wrap);
    if (size > before_wrap)
        memcpy((uint8_t *)to + before_wrap, ring->records, size - before_wrap);
}

void ring_release(struct ring *ring)
{
    ring->end = 0;
    __atomic_store_n(ring->read_to, ring->next, __ATOMIC_RELEASE);
}
