#include "pool/traces.hpp"

#include "pool/ballast.hpp"
#include "pool/measure.hpp"
#include "trace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <span>

namespace bench {
namespace {

namespace fs = std::filesystem;

struct NamedPlan {
    std::string name;
    Plan plan;
};

Plan plan_trace(const fs::path &file, uint64_t scale) {
    trace loaded{};
    std::array<char, 512> error{};
    if (!trace_load(&loaded, file.c_str(), scale, error.data(), error.size())) {
        throw std::runtime_error(error.data());
    }
    Plan plan;
    plan.block_count = loaded.block_count;
    plan.timed_units = loaded.op_count;
    for (const trace_op &op : std::span(loaded.ops, loaded.op_count)) {
        plan.timed.push_back(
            {op.size, op.block, 0, op.is_free ? Action::deallocate : Action::allocate});
    }
    const uint32_t streams = loaded.stream_count;
    trace_free(&loaded);
    if (streams != 1) {
        throw std::runtime_error(file.string() + " uses more than one stream");
    }
    return plan;
}

std::vector<NamedPlan> load_folder(const char *kind, uint64_t scale) {
    const char *root = std::getenv("TRACES");
    if (root == nullptr || *root == '\0') {
        throw Skipped("TRACES does not name a folder of traces");
    }
    const fs::path folder = fs::path(root) / kind;
    std::vector<NamedPlan> traces;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
        const fs::path &file = entry.path();
        if (file.extension() == ".csv") {
            traces.push_back({file.stem(), plan_trace(file, scale)});
        }
    }
    if (traces.empty()) {
        throw std::runtime_error("there are no traces in " + folder.string());
    }
    std::ranges::sort(traces, {}, &NamedPlan::name);
    return traces;
}

std::vector<NamedPlan> pytorch_traces() {
    return load_folder("pytorch", 1);
}

// The minimalloc traces come first: they are the hardest to pack, and the quickest to run.
std::vector<NamedPlan> all_traces() {
    std::vector<NamedPlan> traces = load_folder("minimalloc", 1024);
    std::ranges::move(pytorch_traces(), std::back_inserter(traces));
    return traces;
}

// Makes a first pass the warm-up, ending with frees of the blocks that it leaves alive.
void add_first_pass(Plan &plan) {
    plan.warm_up = plan.timed;
    std::vector<bool> live(plan.block_count);
    for (const Step &step : plan.timed) {
        live[step.block] = step.action == Action::allocate;
    }
    for (uint32_t block = 0; block < plan.block_count; block++) {
        if (live[block]) {
            plan.warm_up.push_back({0, block, 0, Action::deallocate});
        }
    }
}

// Free memory over peak live, in the order tried.
constexpr std::array rungs{1.005, 1.01, 1.02, 1.03, 1.04, 1.05, 1.075, 1.1, 1.15, 1.2, 1.25,
                           1.3,   1.4,  1.5,  1.6,  1.75, 2.0,  2.5,   3.0, 4.0,  6.0};

struct Fit {
    size_t rung;
    double ratio; // as the driver reported it, so just under the rung
};

Fit climb_until_it_fits(const NamedPlan &recorded, size_t first_rung, Ballast &ballast) {
    const auto live = static_cast<double>(peak_live_bytes(recorded.plan));
    for (size_t rung = first_rung; rung < rungs.size(); rung++) {
        const size_t available = ballast.leave(static_cast<size_t>(live * rungs.at(rung)));
        if (finishes(recorded.plan)) {
            return {rung, static_cast<double>(available) / live};
        }
    }
    throw OutOfMemory(recorded.name + " does not finish in any of the sizes tried");
}

} // namespace

double traces_time() {
    std::vector<NamedPlan> traces = pytorch_traces();
    double sum_of_logs = 0;
    for (auto &[name, plan] : traces) {
        add_first_pass(plan);
        const double nanoseconds = 1e9 * time_per_unit(plan).count();
        report_part(name, nanoseconds);
        sum_of_logs += std::log(nanoseconds);
    }
    return std::exp(sum_of_logs / static_cast<double>(traces.size()));
}

double traces_held() {
    double worst = 0;
    for (const auto &[name, plan] : pytorch_traces()) {
        const double ratio = held_over_live(plan);
        report_part(name, ratio);
        worst = std::max(worst, ratio);
    }
    return worst;
}

double traces_least(bool every_trace) {
    Ballast ballast;
    size_t first_rung = 0;
    double worst = 0;
    for (const NamedPlan &recorded : all_traces()) {
        const Fit fit = climb_until_it_fits(recorded, first_rung, ballast);
        if (first_rung == 0 || fit.rung > first_rung) {
            report_part(recorded.name, fit.ratio);
            worst = std::max(worst, fit.ratio);
        }
        first_rung = every_trace ? 0 : fit.rung;
    }
    ballast.drop();
    return worst;
}

} // namespace bench
