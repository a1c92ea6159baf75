#include <cairn/cairn.hpp>

#include <cstdio>

int main() try {
    const cairn::pinned_vector<int> terms{40, 2};
    cairn::vector<int> on_device;
    on_device.append(terms);
    const std::vector<int> back = on_device.to_host();
    printf("the sum is %d\n", back.at(0) + back.at(1));
    return 0;
} catch (const std::exception &failure) {
    fprintf(stderr, "%s\n", failure.what());
    return 1;
}
