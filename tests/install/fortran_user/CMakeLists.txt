# A user's project that has Fortran alone.
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES Fortran)

find_package(cairn ${VERSION} REQUIRED)

add_executable(user user.f90)
target_link_libraries(user PRIVATE cairn::fortran)
