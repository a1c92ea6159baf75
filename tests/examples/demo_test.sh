#!/bin/sh
# usage: demo_test.sh DEMO
. "$(dirname "$0")/../cli/checks.sh"
unset CAIRN_LIMIT CAIRN_BACKING

exits 0 "$1"
cat out
holds out 'Holes waste nothing' 'All results were checked'
if [ "$CAIRN_DRIVER" = sim ]; then
    holds out 'simulated driver'
    lacks out Nanoseconds
else
    holds out Nanoseconds cuMemAlloc
    lacks out simulated
fi

exits 0 env CAIRN_BACKING=plain "$1"

# `make demo` turns to the simulator on this status, and on no other.
exits 77 env CAIRN_DRIVER=cuda CUDA_VISIBLE_DEVICES=-1 "$1"
exits 1 env CAIRN_LIMIT=much "$1"
