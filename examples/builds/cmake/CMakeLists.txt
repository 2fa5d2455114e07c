# An ordinary project that knows nothing of ptxopt:
#   cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=ptxopt && cmake --build build
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "")
project(count CUDA)
add_executable(count ../count.cu ../main.cu)
