// Every way to allocate that <cairn/override.h> replaces, for each file of its test to compile.
#ifndef CAIRN_TESTS_OVERRIDE_FORMS_HPP
#define CAIRN_TESTS_OVERRIDE_FORMS_HPP

#include <cstdlib>

struct Plain {
    int value;
};

struct alignas(512) Aligned {
    int value;
};

// A destructor makes an array carry its length, and its delete pass a size.
class Counted {
  public:
    __device__ void report_to(int *count) {
        destroyed = count;
    }
    __device__ ~Counted() {
        atomicAdd(destroyed, 1);
    }

  private:
    int *destroyed = nullptr;
};

struct Blocks {
    static constexpr int count = 8;
    static constexpr int array_length = 5;

    void *from_malloc;
    void *from_aligned_malloc;
    Plain *single;
    Plain *array;
    Plain *empty_array;
    Aligned *aligned;
    Aligned *aligned_array;
    Counted *counted_array;
    int destroyed;
};

// Only the array with a constructor is left out if there is no heap, since that would fault.
static __global__ void allocate_every_form(Blocks *blocks, int length) {
    blocks->from_malloc = malloc(100);
#ifdef __NVCC__
    blocks->from_aligned_malloc = __nv_aligned_device_malloc(100, alignof(Aligned));
#endif
    blocks->single = new Plain;
    blocks->array = new Plain[length];
    blocks->empty_array = new Plain[length - Blocks::array_length];
    blocks->aligned = new Aligned;
    blocks->aligned_array = new Aligned[length];
    blocks->counted_array = blocks->from_malloc ? new Counted[length] : nullptr;
    for (int i = 0; blocks->counted_array && i < length; i++) {
        blocks->counted_array[i].report_to(&blocks->destroyed);
    }
}

static __global__ void free_every_form(const Blocks *blocks) {
    free(blocks->from_malloc);
    free(blocks->from_aligned_malloc);
    delete blocks->single;
    delete[] blocks->array;
    delete[] blocks->empty_array;
    delete blocks->aligned;
    delete[] blocks->aligned_array;
    delete[] blocks->counted_array;
}

// These launch the other file's copies of the kernels.
void allocate_in_other_file(Blocks *blocks);
void free_in_other_file(const Blocks *blocks);

#endif
