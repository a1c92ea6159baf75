#include "base/size.h"
#include "fake_root.h"
#include "host/machine.h"
#include "host/pin.h"

#include <unistd.h>

static void put_machine(void) {
    put("proc/meminfo",
        "MemTotal:       67108864 kB\nMemFree:  5 kB\nMemAvailable:   33554432 kB\n");
}

static void expect(size_t total, size_t available, size_t cpus) {
    const machine m = machine_read(fake_root);
    CHECK_EQ(m.total_bytes, total);
    CHECK_EQ(m.available_bytes, available);
    CHECK_EQ(m.cpus, cpus);
}

static void nothing_readable_sets_no_limit(void) {
    put("unrelated", "");
    expect(SIZE_MAX, SIZE_MAX, SIZE_MAX);
}

static void groups_without_limits_change_nothing(void) {
    put_machine();
    put("proc/self/cgroup", "0::/job\n");
    put("sys/fs/cgroup/job/memory.max", "max\n");
    put("sys/fs/cgroup/job/cpu.max", "max 100000\n");
    expect(64 * GIB, 32 * GIB, SIZE_MAX);
}

static void the_tightest_ancestor_counts_and_caches_are_available(void) {
    put_machine();
    put("proc/self/cgroup", "0::/job/step/task\n");
    put("sys/fs/cgroup/job/memory.max", "8000\n");
    put("sys/fs/cgroup/job/memory.current", "7000\n");
    put("sys/fs/cgroup/job/memory.stat", "anon 9\nfile 999\ninactive_file 300\nactive_file 200\n");
    put("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
    put("sys/fs/cgroup/job/step/task/memory.max", "4000\n");
    put("sys/fs/cgroup/job/step/task/memory.current", "1000\n");
    expect(4000, 1500, 3);

    put("sys/fs/cgroup/job/step/memory.high", "1200\n");
    expect(1200, 1200, 3);
}

static void a_container_of_the_first_version_sees_its_group_at_the_top(void) {
    put_machine();
    put("proc/self/cgroup", "5:pids:/box/1\n4:memory:/box/1\n3:cpu,cpuacct:/box/1\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "6000\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "5000\n");
    put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 100\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    expect(6000, 1100, 1);

    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    expect(64 * GIB, 32 * GIB, SIZE_MAX);
}

static void pinning_stays_below_this_machine(void) {
    const size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    CHECK(pin_default_limit() > 0);
    CHECK_LE(pin_default_limit(), physical / 4 * 3);
    CHECK(pin_room() < machine_read("").total_bytes);
}

RUN_TESTS(TEST(nothing_readable_sets_no_limit), TEST(groups_without_limits_change_nothing),
          TEST(the_tightest_ancestor_counts_and_caches_are_available),
          TEST(a_container_of_the_first_version_sees_its_group_at_the_top),
          TEST(pinning_stays_below_this_machine))
