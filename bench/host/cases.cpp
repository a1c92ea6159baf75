// The cases of pinned memory and copies. Those under "shapes." vary the inputs and the setting, to
// show what tuning for the others hides.
//
//   cuda      the runtime's call for the same job, on the same kind of memory
//   pinned    cudaMemcpy with pinned memory in place of pageable: the speed of the bus
//   flatten   memcpy between the rows and one pinned buffer, and cudaMemcpy of that
#include "harness/checks.hpp"
#include "harness/gpu.hpp"
#include "host/blocks.hpp"
#include "host/copies.hpp"

#include <cairn.h>
#include <sched.h>

#include <algorithm>
#include <array>

namespace bench {
namespace {

using Cases = std::vector<Case>;
using Speed = std::function<double(const Shape &)>;

// The first round pays for whatever a subject starts on first use, so there are at least three.
constexpr Rounds slow{.least = 3, .most = 7, .seconds = 0.5};
constexpr Rounds steady{.least = 5, .most = 9, .seconds = 0.5};
constexpr Rounds quick{.least = 3, .most = 7, .seconds = 0.1};

const Calls *subject_calls;

std::string name_of(size_t size) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; size % KiB == 0; size /= KiB) {
        unit++;
    }
    return std::to_string(size) + units.at(unit);
}

// ---- Shapes: each is an upload, until it is reversed ----

Shape reversed(const Shape &shape) {
    return {.from = shape.to, .to = shape.from, .extent = shape.extent};
}

Shape flat(Kind from, size_t size, Kind to = Kind::device) {
    return {.from = {from}, .to = {to}, .extent = {size}};
}

Shape unaligned(size_t size) {
    return {.from = {.kind = Kind::pageable, .offset = 3},
            .to = {.kind = Kind::device, .offset = 1},
            .extent = {size}};
}

// The device's rows are padded as by cudaMallocPitch.
Shape pitched(Kind from, size_t row_bytes, size_t total) {
    return {.from = {from},
            .to = {.kind = Kind::device, .pitch = (row_bytes + 511) / 512 * 512},
            .extent = {.row_bytes = row_bytes, .rows = (total + row_bytes - 1) / row_bytes}};
}

// 250 floats a side, out of a larger volume.
constexpr Shape box{.from = {.kind = Kind::pageable, .pitch = 1332, .slice_rows = 300},
                    .to = {.kind = Kind::device, .pitch = 1024, .slice_rows = 256},
                    .extent = {.row_bytes = 1000, .rows = 250, .slices = 250}};

// ---- Cases with parts ----

double pinned_pair() {
    const auto nanoseconds_on = [](CUstream stream) {
        return 1e9 * time_of_pinned_pair(*subject_calls, MiB, stream).count();
    };
    const double on_default_stream = nanoseconds_on(nullptr);
    if (subject_calls == &cairn_calls) { // cudaFreeHost takes no stream
        static const CUstream created = gpu::create_stream();
        report_part("any_stream", nanoseconds_on(CAIRN_ANY_STREAM));
        report_part("created_stream", nanoseconds_on(created));
    }
    return on_default_stream;
}

double reported(const std::string &part, double value) {
    report_part(part, value);
    return value;
}

double plain_speed(const Shape &shape) {
    return copy_speed(*subject_calls, shape);
}

double narrow_rows() {
    const Shape shape = pitched(Kind::pageable, 200, 256 * MiB);
    const double up = reported("up", plain_speed(shape));
    const double down = reported("down", plain_speed(reversed(shape)));
    return std::min(up, down);
}

// From the largest size down, so that the buffers are allocated once.
double worst_size() {
    double worst = 0;
    for (size_t size = GiB; size >= 4; size /= 4) {
        for (const Kind kind : {Kind::pageable, Kind::pinned}) {
            const std::string name = kind == Kind::pinned ? "pinned" : "pageable";
            const Shape shape = flat(kind, size);
            const double up = reported(name + ".up." + name_of(size), time_over_cuda(shape));
            const double down =
                reported(name + ".down." + name_of(size), time_over_cuda(reversed(shape)));
            worst = std::max({worst, up, down});
        }
    }
    return worst;
}

// ---- The lists ----

Speed rotated(size_t size) {
    return [=](const Shape &shape) { return rotated_speed(*subject_calls, shape, size); };
}

Case copying(const std::string &name, Rounds rounds, const Shape &shape,
             const Speed &speed = plain_speed) {
    return {name, "GB/s", rounds, [=] { return speed(shape); }};
}

void add_both_ways(Cases &cases, const std::string &name, const Shape &shape,
                   const Speed &speed = plain_speed) {
    cases.push_back(copying("shapes." + name + ".up", quick, shape, speed));
    cases.push_back(copying("shapes." + name + ".down", quick, reversed(shape), speed));
}

void add_first_copy(Cases &cases) {
    cases.push_back({"shapes.first_copy", "ms", once, [] {
                         const Shape shape = flat(Kind::pageable, 16 * MiB);
                         return 1e3 * time_of_copy(*subject_calls, shape).count();
                     }});
}

void add_pinning(Cases &cases) {
    cases.push_back({"pinned.cold", "ms", slow,
                     [] { return 1e3 * time_to_pin_cold(*subject_calls, GiB).count(); }});
    cases.push_back({"pinned.pair", "ns", steady, pinned_pair});
    cases.push_back(
        {"pinned.extra", "MiB", once, [] { return extra_pinned(*subject_calls, GiB + MiB); }});
}

void add_large_copies(Cases &cases, Kind host) {
    cases.push_back(copying("copy.up.large", steady, flat(host, GiB)));
    cases.push_back(copying("copy.down.large", steady, reversed(flat(host, GiB))));
}

void add_pageable_copies(Cases &cases) {
    const Shape rotation = flat(Kind::pageable, GiB);
    cases.push_back(copying("copy.up.medium", steady, rotation, rotated(16 * MiB)));
    cases.push_back(copying("copy.down.medium", steady, reversed(rotation), rotated(16 * MiB)));
    cases.push_back(copying("copy.down.fresh", slow, flat(Kind::device, GiB, Kind::fresh)));
    cases.push_back({"copy.narrow", "GB/s", slow, narrow_rows});
}

void add_row_pointers(Cases &cases) {
    cases.push_back({"copy.rows", "GB/s", steady, [] { return rows_up_speed(*subject_calls); }});
    cases.push_back(
        {"shapes.rows.down", "GB/s", quick, [] { return rows_down_speed(*subject_calls); }});
}

void add_settings(Cases &cases) {
    add_both_ways(cases, "threads_8", flat(Kind::pageable, 512 * MiB), [](const Shape &shape) {
        return threaded_speed(*subject_calls, shape, 16 * MiB, 8);
    });
    add_both_ways(cases, "after_idle", flat(Kind::pageable, 16 * MiB), [](const Shape &shape) {
        return speed_after_idling(*subject_calls, shape, Seconds(0.05));
    });
}

void add_shapes(Cases &cases) {
    for (const size_t row_bytes : {4, 16, 200, 2664, 16'000}) {
        for (const size_t total : {16 * KiB, 256 * KiB, 64 * MiB}) {
            add_both_ways(cases, "2d_" + name_of(row_bytes) + "_" + name_of(total),
                          pitched(Kind::pageable, row_bytes, total));
        }
    }
    for (const size_t row_bytes : {16, 200, 2664}) {
        add_both_ways(cases, "2d_pinned_" + name_of(row_bytes),
                      pitched(Kind::pinned, row_bytes, 64 * MiB));
    }
    add_both_ways(cases, "3d", box);
    for (const size_t size : {4099, 1'000'003, 50'000'017}) {
        add_both_ways(cases, "odd_" + name_of(size), unaligned(size));
    }
}

void add_other_kinds(Cases &cases) {
    const auto filling = [](const std::string &name, Kind kind, size_t size) -> Case {
        return {name, "GB/s", quick, [=] { return fill_speed(*subject_calls, kind, size); }};
    };
    for (const size_t size : {4 * KiB, 64 * MiB}) {
        const std::string name = name_of(size);
        cases.push_back(copying("shapes.on_device_" + name, quick, flat(Kind::device, size)));
        cases.push_back(
            copying("shapes.to_pinned_" + name, quick, flat(Kind::pageable, size, Kind::pinned)));
        cases.push_back(filling("shapes.fill_device_" + name, Kind::device, size));
        cases.push_back(filling("shapes.fill_pinned_" + name, Kind::pinned, size));
        cases.push_back({"shapes.register_" + name, "us", quick, [=] {
                             return 1e6 * time_of_registration_pair(*subject_calls, size).count();
                         }});
    }
    cases.push_back({"shapes.managed_pair", "ns", quick,
                     [] { return 1e9 * time_of_managed_pair(*subject_calls, MiB).count(); }});
}

// Takes every other CPU where there are enough, since neighbours are often halves of one core.
void confine_process(size_t cores) {
    cpu_set_t set;
    std::vector<int> allowed;
    if (sched_getaffinity(0, sizeof set, &set) == 0) {
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            if (CPU_ISSET(cpu, &set)) {
                allowed.push_back(cpu);
            }
        }
    }
    const size_t step = allowed.size() >= 2 * cores ? 2 : 1;
    CPU_ZERO(&set);
    for (size_t i = 0; i < std::min(cores, allowed.size()); i++) {
        CPU_SET(allowed[i * step], &set);
    }
    if (sched_setaffinity(0, sizeof set, &set) != 0) {
        throw std::runtime_error("could not confine the process");
    }
}

Cases confined_cases(const std::string &cores) {
    Cases cases;
    const std::string name = "cores_" + cores;
    add_both_ways(cases, name + "_16MiB", flat(Kind::pageable, 256 * MiB), rotated(16 * MiB));
    add_both_ways(cases, name + "_1MiB", flat(Kind::pageable, MiB));
    return cases;
}

} // namespace

std::vector<Case> family_cases(std::string_view subject) {
    if (const char *cores = std::getenv("BENCH_CORES")) {
        confine_process(std::stoul(cores)); // by start_family, the harness has called cairn
        return confined_cases(cores);
    }
    Cases cases;
    if (subject == "pinned") {
        add_large_copies(cases, Kind::pinned);
        return cases;
    }
    if (subject == "flatten") {
        add_row_pointers(cases);
        return cases;
    }
    add_first_copy(cases); // before any other, or it would not be the first
    add_pinning(cases);
    add_large_copies(cases, Kind::pageable);
    add_pageable_copies(cases);
    if (subject == "cairn") {
        cases.push_back({"copy.worst", "ratio", once, worst_size});
        add_row_pointers(cases);
    }
    add_settings(cases);
    add_shapes(cases);
    add_other_kinds(cases);
    return cases;
}

void start_family(std::string_view subject) {
    subject_calls = subject == "cairn" ? &cairn_calls : &cuda_calls;
    check(cudaFree(nullptr)); // starts the runtime
}

} // namespace bench
