// OpenACC updates, from cairn's pinned memory and from malloc's. The routines used here are the
// standard's equivalents of `update device` and `update self`.
#include "harness/gpu.hpp"
#include "harness/worker.hpp"

#include <cairn.h>
#include <openacc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <ranges>
#include <span>

namespace bench {
namespace {

using Word = uint32_t;
using Memory = std::unique_ptr<void, void (*)(void *)>;

Memory allocate(std::string_view subject, size_t size) {
    void *memory = nullptr;
    if (subject == "cairn") {
        if (cairn_alloc_pinned(&memory, size) != CAIRN_OK) {
            throw std::runtime_error(cairn_last_error());
        }
        return {memory, [](void *block) { cairn_free(block, CAIRN_ANY_STREAM); }};
    }
    memory = std::malloc(size);
    if (!memory) {
        throw OutOfMemory("malloc gave NULL");
    }
    return {memory, std::free};
}

double transfer(std::string_view subject, size_t size) {
    if (acc_get_num_devices(acc_device_nvidia) == 0) {
        throw Skipped("libgomp finds no GPU: it needs its nvptx plugin");
    }
    acc_set_device_num(0, acc_device_nvidia);

    const Memory memory = allocate(subject, size);
    const std::span words(static_cast<Word *>(memory.get()), size / sizeof(Word));
    std::iota(words.begin(), words.end(), Word{1});
    acc_create(memory.get(), size);

    const Seconds up = time_of([&] {
        acc_update_device(memory.get(), size);
        gpu::synchronize(); // the end of a pageable source may still be on its way
    });
    std::ranges::fill(words, 0);
    const Seconds down = time_of([&] { acc_update_self(memory.get(), size); });

    acc_delete(memory.get(), size);
    if (!std::ranges::equal(words, std::views::iota(size_t{1}, words.size() + 1))) {
        throw std::runtime_error("the array came back changed");
    }
    const double gigabytes = static_cast<double>(size) / 1e9;
    report_part("up", gigabytes / up.count());
    report_part("down", gigabytes / down.count());
    return 2 * gigabytes / (up + down).count();
}

} // namespace

std::vector<Case> family_cases(std::string_view subject) {
    const auto of_size = [subject](const char *name, size_t size) {
        return Case{.name = name, .unit = "GB/s", .rounds = carefully, .measure = [=] {
                        return transfer(subject, size);
                    }};
    };
    return {of_size("openacc.transfer", GiB), of_size("wide.openacc.3MB", 3'000'000)};
}

void start_family(std::string_view /*subject*/) {}

} // namespace bench
