# A user's project, in the one language that LANGUAGE names.
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES ${LANGUAGE})

find_package(cairn ${VERSION} REQUIRED)

# Warnings from a system header would be hidden.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -pedantic -Werror)
set_source_files_properties(user.c PROPERTIES LANGUAGE ${LANGUAGE})

add_executable(shared user.c)
target_link_libraries(shared PRIVATE cairn::cairn)
add_executable(static user.c)
target_link_libraries(static PRIVATE cairn::cairn_static)
