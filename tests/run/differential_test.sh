#!/bin/sh
# usage: differential_test.sh CAIRN SIMULATOR_FOLDER DRIVER_PROGRAM [WAY...]
cairn=$1 simulator=$2 program=$3
shift 3
here=$(cd "$(dirname "$0")" && pwd)
. "$here/compare.sh"
export CAIRN_COPY_THREADS=3
if [ "${CAIRN_DRIVER:-}" = sim ]; then
    export LD_LIBRARY_PATH="$simulator" CAIRN_SIM_MEMORY=8GiB
fi

[ $# -gt 0 ] || set -- linked dlsym resolver per_thread
for way; do
    same "$program" "$way" pairs
    holds err ' 1000 pooled allocations'
    at_least 990 reused

    same "$program" "$way" errors copies order captures endings
    at_least 20 reused
    at_least 12 'staged copies'
done
