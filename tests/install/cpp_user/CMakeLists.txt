# A user's project that has C++ alone, and no CUDA.
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES CXX)

find_package(cairn ${VERSION} REQUIRED)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wshadow -pedantic -Werror)

add_executable(user user.cpp)
target_link_libraries(user PRIVATE cairn::cairn)
