#!/bin/sh
# The simulator passes for the driver, and adds no names to a process but the driver's and its own.
# Usage: exports_test.sh LIBRARY
set -eu

headers=$(readelf --dynamic "$1")
echo "$headers" | grep 'SONAME.*\[libcuda\.so\.1\]'
echo "$headers" | grep NODELETE

names=$(nm --dynamic --defined-only "$1" | awk '{ print $3 }')
echo "$names" | grep -x cuInit
if echo "$names" | grep -Ev '^(cu[A-Z]|cairn_sim_)'; then
    echo "the names above must not be exported"
    exit 1
fi
