/* Whatever a cgroup's files hold, they can only lower what the machine allows. */
#include "fake_root.h"
#include "host/machine.h"

// NOLINTNEXTLINE(misc-use-internal-linkage): the fuzzer calls it
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    static const char *const names[] = {"sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory.current",
                                        "sys/fs/cgroup/memory.stat", "sys/fs/cgroup/cpu.max",
                                        "proc/self/cgroup"};
    put("proc/meminfo", "MemTotal: 2 kB\nMemAvailable: 1 kB\n");
    put("proc/self/cgroup", "0::/\n");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const uint8_t *end = memchr(data, '|', length);
        const size_t size = end ? (size_t)(end - data) : length;
        /* A path that climbs would leave the fake root. */
        if (size > 0 && !memmem(data, size, "..", 2)) {
            put_bytes(names[i], data, size);
        }
        data += size + (end != NULL);
        length -= size + (end != NULL);
    }
    const machine m = machine_read(fake_root);
    CHECK(m.total_bytes <= 2048 && m.available_bytes <= 1024 && m.cpus > 0);
    return 0;
}
