cmake_minimum_required(VERSION 4.4)
project(Downstream LANGUAGES CXX)

find_package(GpuSafe 0.1 REQUIRED CONFIG)

add_executable(compiler Compiler.cpp)
target_link_libraries(compiler PRIVATE GpuSafe::GpuSafe)

add_executable(host Host.c)
set_target_properties(host PROPERTIES C_STANDARD 23)
target_link_libraries(host PRIVATE GpuSafe::CAPI)
