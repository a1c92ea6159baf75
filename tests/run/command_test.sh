#!/bin/sh
# usage: command_test.sh CAIRN SIMULATOR_FOLDER DRIVER_PROGRAM LOOKUP_PROGRAM LAYER LAYER BUILD
#        NAMESAKE_LIBRARY
# shellcheck disable=SC2016 # the inner shells expand what is quoted
cairn=$1 simulator=$2 program=$3 lookups=$4 first=$5 second=$6 build=$7 namesake=$8
here=$(cd "$(dirname "$0")" && pwd)
. "$here/compare.sh"
export LD_LIBRARY_PATH="$simulator"

# What passes through.
exits 0 "$cairn" run printf '[%s]' --stats '' 'a b'
holds out '[--stats][][a b]'
echo typed | exits 7 "$cairn" run -- sh -c 'cat; echo warned >&2; exit 7'
holds out typed
holds err warned
exits 143 "$cairn" run sh -c 'kill -TERM $$'
exits 0 env LD_PRELOAD="$first" "$cairn" run sh -c 'echo "$LD_PRELOAD"'
holds out "$first:"

# Bad calls.
exits 2 "$cairn" run
holds err 'needs a program'
exits 2 "$cairn" run --limit lots true
holds err "'lots' is not a size"
exits 2 "$cairn" run --quick true
refuses 'write --check=strict' "$cairn" run --check strict true
exits 127 "$cairn" run ./absent
holds err 'cannot run ./absent'
exits 126 "$cairn" run "$scratch"

# Who speaks.
exits 0 "$cairn" run "$program" linked pairs
lacks err .
exits 0 "$cairn" run true
holds err 'intercepted nothing'
exits 0 "$cairn" run --stats sh -c '/bin/true; "$0" dlsym pairs; exit' "$program"
holds err ' 1000 pooled allocations'
lacks err nothing
exits 0 env CAIRN_COPY_THREADS=0 sh -c 'exec "$@" 2>&1' sh "$cairn" run "$program" linked pairs
head -n 1 out >first_line
holds first_line 'nothing is intercepted' CAIRN_COPY_THREADS
lacks out 'intercepted nothing'
echo 'int main(void) { return 0; }' >static.c
exits 0 "${CC:-cc}" -static static.c -o static
exits 0 env PATH="$scratch" "$cairn" run static
holds err 'linked statically'

# The report harms no program whose standard error is a broken pipe, or was closed.
mkfifo pipe
exits 0 sh -c 'exec 3<>pipe 2>pipe 3<&-; exec "$@"' sh \
    env --default-signal=PIPE "$cairn" run --stats "$program" linked pairs
holds out 'sum: 499500'
echo 'int creat(const char *, int); int main(void) { return creat("data", 0600); }' >writer.c
exits 0 "${CC:-cc}" writer.c -o writer
exits 2 sh -c 'exec "$@" 2>&-' sh "$cairn" run --stats ./writer
lacks data .
echo '#include <stdio.h>
int main(void) { fclose(stderr); stderr = NULL; return !fopen("data", "w"); }' >closer.c
exits 0 "${CC:-cc}" closer.c -o closer
exits 0 "$cairn" run --stats ./closer
lacks data .

same "$program" linked leaves
holds out 'exit waited for the device: 0'

exits 0 "$cairn" run --stats "$program" linked forks
holds out 'children that exited: 100' 'intact: 1'
[ "$(grep -c pooled err)" = 1 ] || fail "a forked child reported"

exits 0 "$cairn" run "$program" linked zeros
holds out 'dirty blocks: 0 0'
exits 0 "$cairn" run --no-zero "$program" linked zeros
holds out 'dirty blocks: 8 8'
exits 0 "$cairn" run --limit 8MiB --stats "$program" linked limit
holds out 'fitted: 4'
holds err '1 refused'

# An earlier preload that wraps a driver function passes the call on to ours.
exits 0 env LD_PRELOAD="$first" "$cairn" run --stats "$program" linked pairs
holds err 'first saw a free' ' 1000 pooled allocations'
at_least 990 reused

# Lookups, and a program that uses the library itself.
export LD_PRELOAD="$first:$second"
same "$lookups" "$namesake"
holds out "library finds the driver: 1, error: 0" 'is a namesake and a namesake'
holds out 'call 1: first second' 'call 2: first second'
holds err 'intercepted nothing'
unset LD_PRELOAD

exits 0 env DESTDIR="$scratch/staged" cmake --install "$build" --prefix /first --component Unspecified
mv staged/first moved
exits 0 moved/bin/cairn run --stats sh -c 'echo "$LD_PRELOAD"; exec "$0" resolver pairs' "$program"
holds out /moved/
holds err ' 1000 pooled allocations'
mv moved 'with space'
exits 3 'with space/bin/cairn' run true
holds err 'has a space'

exits 0 nm --dynamic --defined-only "$(dirname "$cairn")/libcairn_run.so"
awk '$3 !~ /^(cu[A-Z].*|dlsym|cairn_run_(find|claim_room|end_claim))$/' out >foreign
lacks foreign .
