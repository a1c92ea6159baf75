#!/bin/sh
# usage: mistakes_test.sh TEST_PROGRAM COMPILER MODULE_FOLDER
# Mistakes that end the program, and those that must not compile.
program=$1 compiler=$2 modules=$3
. "$(dirname "$0")/../cli/checks.sh"

exits 1 env CAIRN_LIMIT=2MiB "$program" no_stat
holds err 'ERROR STOP cairn: ' CAIRN_LIMIT

# compiles STATUS STATEMENT
compiles() {
    cat >mistake.f90 <<END
use cairn
real, target :: a(4)
real :: no_target(4)
real, allocatable :: owned(:)
real, pointer :: p(:), four(:, :, :, :)
integer :: whole(4)
$2
end
END
    exits "$1" "$compiler" -fsyntax-only -I"$modules" mistake.f90
}

compiles 0 'call cairn_register(a); call cairn_copy(a, no_target); call cairn_alloc_pinned(p, [4])'
compiles 1 'call cairn_register(a + 1)'
compiles 1 'call cairn_register(a([1, 3]))'
compiles 1 'call cairn_register(no_target)'
compiles 1 'call cairn_copy(a([1, 3]), p)'
compiles 1 'call cairn_copy(a, whole)'
compiles 1 'call cairn_alloc_pinned(owned, [4])'
compiles 1 'call cairn_alloc_pinned(four, [4, 4, 4, 4])'
