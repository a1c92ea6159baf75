// The calls on containers, in code that is compiled at run time with no other header to hand.
#include "check.h"

#include <nvrtc.h>

#include <string>

#ifndef CAIRN_INCLUDE_FOLDER
#define CAIRN_INCLUDE_FOLDER "include"
#endif

namespace {

constexpr const char *source = R"(
#include <cairn/device.h>

__global__ void use_containers(cairn_vector_view vector, cairn_rows_view rows,
                               cairn_arena_view arena, cairn_array array, cairn_flag flag,
                               unsigned *arrivals) {
    const double values[8] = {1, *(double *)cairn_array_at(array, 0, 0, 0)};
    cairn_vector_push(vector, values);
    cairn_vector_push_many(vector, values, 8);
    *(void **)cairn_vector_extend(vector, cairn_vector_size(vector), 0) =
        cairn_arena_take(arena, cairn_row_length(cairn_rows_span_of(rows), 0));
    cairn_rows_add(rows, 1, 0);
    cairn_flag_arrive(flag, 1, arrivals, gridDim.x);
}
)";

void compiles_for_the_oldest_device_without_a_warning() {
    const char *const options[] = {"--gpu-architecture=sm_75", "-I" CAIRN_INCLUDE_FOLDER};
    nvrtcProgram program = nullptr;
    CHECK_EQ(nvrtcCreateProgram(&program, source, "kernel.cu", 0, nullptr, nullptr), NVRTC_SUCCESS);
    const nvrtcResult result = nvrtcCompileProgram(program, 2, options);
    size_t size = 0;
    CHECK_EQ(nvrtcGetProgramLogSize(program, &size), NVRTC_SUCCESS);
    std::string log(size, '\0');
    CHECK_EQ(nvrtcGetProgramLog(program, log.data()), NVRTC_SUCCESS);
    if (result != NVRTC_SUCCESS || log.find("warning") != std::string::npos) {
        fail_test(__FILE__, __LINE__, "%s: %s", nvrtcGetErrorString(result), log.c_str());
    }
    CHECK_EQ(nvrtcDestroyProgram(&program), NVRTC_SUCCESS);
}

} // namespace

RUN_TESTS(TEST(compiles_for_the_oldest_device_without_a_warning))
