#!/bin/sh
# usage: trace_test.sh CAIRN SIMULATOR_FOLDER DRIVER_PROGRAM
cairn=$1 simulator=$2 program=$3
here=$(cd "$(dirname "$0")" && pwd)
. "$here/compare.sh"
export CAIRN_COPY_THREADS=3
if [ "${CAIRN_DRIVER:-}" = sim ]; then
    export LD_LIBRARY_PATH="$simulator" CAIRN_SIM_MEMORY=8GiB
fi

# A script's programs each have a file, wherever they run.
# shellcheck disable=SC2016 # the inner shell expands it
exits 0 "$cairn" run --trace t sh -c 'cd /; "$0" linked pairs; "$0" per_thread kinds' "$program"
lacks err .
rows t.old.1 1000 '^a,0x[0-9a-f]+,4096,any,[0-9]+,1,0,device,[0-9]+$'
rows t.old.1 1000 '^f,'
rows t.old.1 1000 '^c,,4,0,[0-9]+,1,0,pageable-device,'
rows t.old.1 1 '^e,'
lacks t.old.1 '^s,.*(libcairn_run|libcuda)'

rows t 1 '^a,[^,]*,1001,any,.*,,pinned,'
rows t 1 '^a,[^,]*,1002,any,.*,,managed,'
rows t 1 '^a,[^,]*,10240,any,.*,0,device,'
rows t 1 '^c,,100,1,.*,pinned-device,'
rows t 1 '^c,,200,1,.*,device-device,'
rows t 1 '^c,,41943040,1,.*,pageable-device,'
rows t 1 '^x,,70368744177664,.*OUT_OF_MEMORY; device 0 has [1-9][0-9]* of [1-9][0-9]* bytes free"$'
# The rings that staged the large copy are ours, and the refused free was undone.
rows t 5 '^a,'
rows t 5 '^f,'

exits 0 "$cairn" run --trace limited --limit 8MiB "$program" linked limit
rows limited 1 '^x,.* at the limit of 8388608 bytes; device 0 has [0-9]+ of [0-9]{10,} bytes free"$'

# Whether such a size is a shortage or a bad value is the driver's choice.
exits 0 "$cairn" run --trace negative "$program" linked negative
lacks err .
if grep -q 'out of memory: 1' out; then
    rows negative 1 '^x,,18446744073709547520,'
    exits 0 "$cairn" report negative
else
    [ "${CAIRN_DRIVER:-}" != sim ] || fail "the simulator found no shortage"
fi

# Recording changes nothing that a program sees, and leaves a trace that reads back.
export CAIRN_TRACE=busy
same "$program" dlsym errors copies order captures endings
unset CAIRN_TRACE
exits 0 "$cairn" replay busy

exits 2 "$cairn" run --trace no/folder true
holds err "'no/folder': No such file"
exits 2 "$cairn" run --trace . true
holds err 'Is a directory'
