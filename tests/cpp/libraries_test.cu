// Thrust and CCCL.
#include <cairn/cccl.hpp>
#include <cairn/thrust.hpp>

#include "support.hpp"

#include <thrust/reverse.h>
#include <thrust/sort.h>

namespace {

template <class Resource> void check_resource(cairn_kind kind) {
    static_assert(cuda::has_property<Resource, cuda::mr::device_accessible>);
    CHECK_EQ((cuda::has_property<Resource, cuda::mr::host_accessible>), kind != CAIRN_KIND_DEVICE);
    Resource resource;
    const cuda::stream_ref stream{CAIRN_PER_THREAD_STREAM};
#if CCCL_VERSION >= 3001000
    cuda::mr::resource_ref<cuda::mr::device_accessible> erased(resource);
    void *const ordered = erased.allocate(stream, 100, 1024);
    void *const ready = erased.allocate_sync(0, 256);
#else
    cuda::mr::async_resource_ref<cuda::mr::device_accessible> erased(resource);
    void *const ordered = erased.allocate_async(100, 1024, stream);
    void *const ready = erased.allocate(0, 256);
#endif
    CHECK(kind_of(ordered) == kind && kind_of(ready) == kind);
    CHECK_EQ(reinterpret_cast<uintptr_t>(ordered) % 1024, 0);
    CHECK(runs_out([&] { static_cast<void>(resource.allocate(stream, size_t{1} << 50)); }));
    resource.deallocate_async(ordered, 100, 1024, stream);
    resource.deallocate(ready, 0, 256);
    CHECK_EQ(stats_of(kind).live_blocks, 0);
}

void resources_serve_the_default_pools() {
    check_resource<cairn::device_resource>(CAIRN_KIND_DEVICE);
    check_resource<cairn::pinned_resource>(CAIRN_KIND_PINNED);
    check_resource<cairn::managed_resource>(CAIRN_KIND_MANAGED);
}

void a_policy_needs_a_real_stream() {
    CHECK_EQ(refusal_of([] { cairn::par(CAIRN_ANY_STREAM); }, "launch on"), CAIRN_BAD_ARGUMENT);
}

void thrust_takes_containers_and_temporaries_from_the_pool() {
    cudaStream_t stream = nullptr;
    CHECK_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    {
        std::vector<int> sorted = numbers(100'000);
        cairn::thrust_vector<int> keys(sorted.begin(), sorted.end());
        thrust::reverse(keys.begin(), keys.end());
        CHECK_EQ(kind_of(keys.data().get()), CAIRN_KIND_DEVICE);
        const uint64_t before = stats_of(CAIRN_KIND_DEVICE).allocations;
        thrust::sort(cairn::par(stream), keys.begin(), keys.end());
        thrust::reverse(cairn::par_nosync(stream), keys.begin(), keys.end());
        thrust::sort(cairn::par_nosync(stream), keys.begin(), keys.end());
        CHECK_LE(before + 2, stats_of(CAIRN_KIND_DEVICE).allocations);
        cairn::copy(sorted, cairn::span<int>(keys.data().get(), keys.size()), stream);
        CHECK(sorted == numbers(sorted.size()));
        CHECK(runs_out([&] { keys.reserve(size_t{1} << 45); }));
    }
    CHECK_EQ(stats_of(CAIRN_KIND_DEVICE).live_blocks, 0);
    CHECK_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

} // namespace

RUN_TESTS(TEST(resources_serve_the_default_pools), TEST(a_policy_needs_a_real_stream),
          TEST(thrust_takes_containers_and_temporaries_from_the_pool))
