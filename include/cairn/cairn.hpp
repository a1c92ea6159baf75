// cairn for C++17: owning types, exceptions, typed views and allocators. Every call is one of the C
// library's, whose headers give the rules. It needs no CUDA; compiled by nvcc, the views work in
// kernels. Thrust and CCCL have <cairn/thrust.hpp> and <cairn/cccl.hpp>.
#ifndef CAIRN_CAIRN_HPP
#define CAIRN_CAIRN_HPP

#include "cpp/allocator.hpp"
#include "cpp/buffer.hpp"
#include "cpp/containers.hpp"
#include "cpp/deep.hpp"
#include "cpp/heap.hpp"

#endif
