// The worker's side of the conversation with the runner: lines of tab-separated fields.
//
//   WORKER list SUBJECT    prints "case NAME UNIT LEAST MOST SECONDS" for each case.
//   WORKER serve SUBJECT   prints "done DEVICE", then answers each case name that it reads with
//                          "part NAME VALUE" and "note TEXT" lines, and "done VALUE".
//
// In place of "done" may come "skipped", "full" or "failed", with a reason. After the last two the
// worker exits, since its subject is in an unknown state.
#include "harness/worker.hpp"

#include "harness/gpu.hpp"

#include <algorithm>
#include <iostream>

namespace bench {
namespace {

template <class... Fields> void say(std::string_view kind, const Fields &...fields) {
    std::cout << kind;
    ((std::cout << '\t' << fields), ...);
    std::cout << '\n' << std::flush;
}

std::string_view first_line(std::string_view text) {
    return text.substr(0, text.find('\n'));
}

void list(const std::vector<Case> &cases) {
    for (const Case &entry : cases) {
        if (entry.applies) {
            say("case", entry.name, entry.unit, entry.rounds.least, entry.rounds.most,
                entry.rounds.seconds);
        }
    }
}

void serve(std::string_view subject, const std::vector<Case> &cases) {
    const std::string device = gpu::open();
    start_family(subject);
    say("done", device);
    for (std::string name; std::getline(std::cin, name);) {
        const auto entry = std::ranges::find(cases, name, &Case::name);
        if (entry == cases.end()) {
            throw std::invalid_argument("there is no case " + name);
        }
        try {
            say("done", entry->measure());
        } catch (const Skipped &reason) {
            say("skipped", reason.what());
        }
    }
}

} // namespace

void report_part(std::string_view part, double value) {
    say("part", part, value);
}

void report_note(std::string_view text) {
    say("note", text);
}

} // namespace bench

int main(int argc, char **argv) {
    try {
        const std::string_view mode = argc == 3 ? argv[1] : "";
        if (mode == "list") {
            bench::list(bench::family_cases(argv[2]));
        } else if (mode == "serve") {
            bench::serve(argv[2], bench::family_cases(argv[2]));
        } else {
            throw std::invalid_argument("expected list or serve, and a subject");
        }
        return 0;
    } catch (const bench::OutOfMemory &error) {
        bench::say("full", bench::first_line(error.what()));
    } catch (const std::exception &error) {
        bench::say("failed", bench::first_line(error.what()));
    }
    return 1;
}
