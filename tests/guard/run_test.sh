#!/bin/sh
# usage: run_test.sh CAIRN SIMULATOR_FOLDER FAULTY_PROGRAM CLEAN_PROGRAM
cairn=$1 simulator=$2 program=$3 clean=$4
here=$(cd "$(dirname "$0")" && pwd)
. "$here/../run/compare.sh"
export LD_LIBRARY_PATH="$simulator" CAIRN_SIM_MEMORY=1GiB CAIRN_COPY_THREADS=3

exits 2 "$cairn" run --check=2 true
holds err '--check=strict'

for check in --check --check=strict; do
    exits 0 "$cairn" run $check "$program" overruns
    holds out 'new: ffffffff' 'flat: 700' 'again: 1' 'pitched: 700' 'interior: 1' 'pinned: 700'
    holds err 'at offset 1000. The block is 1000 bytes of device memory' 'a double free' \
        'from offset -2 to -1. The block is 1536 bytes' 'not the start of a block' \
        'at offset 100. The block is 100 bytes of pinned memory' 'allocated in create_block'
    lacks err leaked

    exits 0 "$cairn" run $check "$program" late_writes
    holds err 'after free changed 1 byte, at offset 5' 'at offset 777' 'leaked 777 B in 1 block'

    exits 0 "$cairn" run $check "$program" releases
    holds out 'reads: 0'
    holds err 'at offset 777'

    exits 0 "$cairn" run $check "$program" frees_in_a_capture
    holds err 'at offset 1000' 'at offset 2000'
    lacks err leaked

    exits 0 env CAIRN_SIM_MEMORY=32MiB "$cairn" run $check "$program" abandons_captures
    lacks err 'a write|leaked'

    exits 0 "$cairn" run $check "$program" queries
    holds out 'range: 1 1000' 'attributes: 1 1000 1, aligned: 1' 'freed: 500'
    lacks err .

    exits 0 env CAIRN_SIM_MEMORY=32MiB "$cairn" run $check "$program" fills_the_device
    holds out 'all is free: 1' 'and no more: 1'
    lacks err .

    exits 0 "$cairn" run $check "$program" threads
    lacks err .

    exits 0 "$cairn" run $check "$program" faults
    holds out 'met many faults: 1, violations: 0'
    lacks err 'a write|leaked'

    exits 0 "$cairn" run $check --limit 8MiB "$clean" dlsym limit
    holds out 'fitted: 4'

    exits 0 "$clean" resolver order endings
    mv out plain
    exits 0 "$cairn" run $check "$clean" resolver order endings
    diff plain out >&2 || fail "a clean program differs under $check"
    lacks err 'a write'
done

exits 0 env CAIRN_SIM_DEVICES=2 "$cairn" run --check "$program" beside_a_busy_device
lacks err .

exits 0 "$cairn" run --check "$program" is_sparse
holds out 'start: ffffffff, middle: 0'

# A damaged block is freed in the trace too.
exits 0 "$cairn" run --check --trace damaged.trace "$program" overruns
exits 0 "$cairn" report --json damaged.trace
holds out '"never_freed_bytes": 0'
lacks out '"never_freed_bytes": [1-9]'

exits 0 "$cairn" run --check=strict "$program" is_fenced
holds out 'padding: 0' 'past it: 1' 'free: 700' 'freed: 1'
