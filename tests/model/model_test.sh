#!/bin/sh
# Searches every state of one case of heap.pml.
#
# usage: model_test.sh holds|fails MACRO[=VALUE]...
#
# With `holds`, the search must end with no error; if it finds one, the steps to it are printed.
# With `fails`, it must find an assertion that does not hold, or a deadlock.
set -eu

expected=$1
shift
for macro; do
    shift
    set -- "$@" "-D$macro"
done

for program in spin gcc; do # spin preprocesses with gcc
    if ! command -v "$program" >/dev/null; then
        echo "skipped: $program is not installed"
        exit 77
    fi
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")/heap.pml" "$work"
cd "$work"

# Optimizing the verifier takes longer than it saves. MEMLIM is in MiB.
spin "$@" -a heap.pml
gcc -w -DSAFETY -DNOFAIR -DMEMLIM=1500 -o pan pan.c
./pan -n -w23 >report
cat report

if grep -Eq '^pan:1: (assertion violated|invalid end state)' report; then
    found=fails
elif grep -q 'errors: 0$' report && ! grep -Eq 'not completed|too small|MEMLIM' report; then
    found=holds
else
    echo "The search was cut short." >&2
    exit 1
fi

if [ "$found" != "$expected" ]; then
    [ "$found" = holds ] || spin "$@" -t -p -g heap.pml
    echo "Expected '$expected', but the protocol $found." >&2
    exit 1
fi
