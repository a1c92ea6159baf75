#!/bin/sh
# usage: mpi_test.sh MPIEXEC EXAMPLE TEST CAIRN SIMULATOR_FOLDER PROGRAM
mpiexec=$1 example=$2 test=$3 cairn=$4 simulator=$5 program=$6
here=$(cd "$(dirname "$0")" && pwd)
. "$here/../cli/checks.sh"
. "$here/mpi_settings.sh"
unset CAIRN_BACKING
# Set within each rank: mpiexec puts its own folder first, and the real driver may be there.
set --
if [ "${CAIRN_DRIVER:-}" = sim ]; then
    set -- env LD_LIBRARY_PATH="$simulator"
fi

status=0
"$mpiexec" -n 2 "$example" >out 2>err || status=$?
if [ "${CAIRN_DRIVER:-}" != sim ] && grep -q 'not CUDA-aware' err; then
    echo "skipped: $mpiexec is not CUDA-aware. Configure with -DMPI_HOME=FOLDER of one that is"
    exit 77
fi
last=$example
[ $status = 0 ] || fail "$example: exit status $status"
holds out '2 ranks passed'

exits 0 "$mpiexec" -n 2 "$test"
holds out 'growing_vectors, rank 0' 'growing_vectors, rank 1'

exits 0 "$mpiexec" -n 2 "$@" "$cairn" run --stats "$program"
holds out 'rank 0 is right' 'rank 1 is right'
[ "$(grep -c ': 4[0-9] pooled allocations' err)" = 2 ] || fail "not both ranks were intercepted"
