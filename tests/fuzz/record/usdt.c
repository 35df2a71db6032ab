/* The notes that declare USDT probes. */
#include "record/native/usdt.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct usdt_probes probes = {0};
    usdt_parse(&probes, data, size);
    for (size_t i = 0; i < probes.all.count; i++) {
        const struct usdt_probe *probe = &probes.all.items[i];
        EXPECT(usdt_find(&probes, probe->provider, probe->name) == probe);
        EXPECT(probe->sites.count && probe->argument_count <= MAX_USDT_ARGUMENTS);
    }
    usdt_free(&probes);
    return 0;
}
