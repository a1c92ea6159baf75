#!/bin/sh
# usage: override_code_test.sh NVCC
# Reads what nvcc makes of <cairn/override.h>: no call may be left to CUDA's own heap.
here=$(cd "$(dirname "$0")" && pwd)
. "$here/../cli/checks.sh"
nvcc=$1

compile() {
    exits 0 "$nvcc" -arch=sm_75 -Werror=all-warnings -I"$here/../../include" "$@"
}

# Leaves the PTX in out.
compile_to_ptx() {
    compile -ptx -o code.ptx "$@"
    mv code.ptx out
}

other=$here/override_other.cu
compile_to_ptx -std=c++17 -DWITHOUT_OVERRIDE "$other"
grep '^\.extern' out >calls
holds calls ' malloc' ' free' aligned_malloc

compile_to_ptx -std=c++17 "$other"
holds out allocate_every_form free_every_form cairn_override_heap
lacks out '^\.extern'

# The oldest dialect has neither sized nor aligned forms.
cat >old.cu <<'END'
#include <cairn/override.h>
__global__ void replace(int **block, int length) {
    delete[] *block;
    *block = new int[length];
}
END
compile_to_ptx -std=c++11 old.cu
holds out cairn_override_heap
lacks out '^\.extern'

# With -rdc, a file that includes the header and calls nothing serves one that does not include it.
echo '#include <cairn/override.h>' >bare.cu
compile -rdc=true -c bare.cu
compile -std=c++17 -rdc=true -c -o other.o -DWITHOUT_OVERRIDE "$other"
compile -dlink -cubin -o linked.cubin other.o bare.o
exits 0 readelf --wide --symbols linked.cubin
holds out cairn_override_heap
lacks out 'UND (malloc|free)$'
