#!/bin/sh
# usage: frameworks_test.sh CAIRN [FRAMEWORK...]
cairn=$1
shift
here=$(cd "$(dirname "$0")" && pwd)
. "$here/compare.sh"

[ $# -gt 0 ] || set -- torch cupy jax
for framework; do
    python3 -c "import importlib.util as u; exit(not u.find_spec('$framework'))" || {
        echo "skipped: python3 has no $framework"
        exit 77
    }
    same python3 "$here/frameworks.py" "$framework"
    at_least 1 'pooled allocations'
done
