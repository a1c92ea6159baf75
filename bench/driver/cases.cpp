// What the driver's own calls cost: the floor under any pool.
#include "harness/gpu.hpp"
#include "harness/worker.hpp"

#include <array>

namespace bench {
namespace {

CUstream stream;
CUevent event;

template <class Call> double nanoseconds_each(int count, const Call &call) {
    call(); // looks the functions up
    const Seconds time = time_of([&] {
        for (int i = 0; i < count; i++) {
            call();
        }
        gpu::synchronize();
    });
    return 1e9 * time.count() / count;
}

double identify_stream() {
    return nanoseconds_each(100'000, [] {
        CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
        unsigned long long id = 0;
        DRIVER(cuStreamIsCapturing)(stream, &status);
        DRIVER(cuStreamGetId)(stream, &id);
    });
}

double record_event() {
    return nanoseconds_each(20'000, [] { DRIVER(cuEventRecord)(event, stream); });
}

double read_free_memory() {
    return nanoseconds_each(200, gpu::free_bytes);
}

// Microseconds to create one chunk, map it and make it accessible.
double map_chunk(size_t size) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access{.location = properties.location,
                                 .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

    std::array<CUmemGenericAllocationHandle, 33> chunks{};
    CUdeviceptr base = 0;
    DRIVER(cuMemAddressReserve)(&base, chunks.size() * size, 0U, 0U, 0U);
    size_t mapped = 0;
    const double time = nanoseconds_each(chunks.size() - 1, [&] {
        const CUdeviceptr address = base + (mapped * size);
        DRIVER(cuMemCreate)(&chunks.at(mapped), size, &properties, 0U);
        DRIVER(cuMemMap)(address, size, 0U, chunks.at(mapped), 0U);
        DRIVER(cuMemSetAccess)(address, size, &access, 1U);
        mapped++;
    });

    DRIVER(cuMemUnmap)(base, chunks.size() * size);
    for (const auto chunk : chunks) {
        DRIVER(cuMemRelease)(chunk);
    }
    DRIVER(cuMemAddressFree)(base, chunks.size() * size);
    return time / 1e3;
}

} // namespace

std::vector<Case> family_cases(std::string_view /*subject*/) {
    std::vector<Case> cases{
        {"driver.stream_id", "ns", briefly, identify_stream},
        {"driver.event_record", "ns", briefly, record_event},
        {"driver.memory_info", "ns", briefly, read_free_memory},
    };
    for (const size_t mebibytes : {2, 32, 64, 256}) {
        cases.push_back({"driver.map_" + std::to_string(mebibytes) + "MiB", "us", briefly,
                         [=] { return map_chunk(mebibytes * MiB); }});
    }
    return cases;
}

void start_family(std::string_view /*subject*/) {
    stream = gpu::create_stream();
    DRIVER(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING);
}

} // namespace bench
