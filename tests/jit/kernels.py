"""kernels.py FRAMEWORK: runs one kernel, checks it, and prints a hash of its results.
kernels.py --compile: prints the Triton kernel's cubin for sm_90, which needs no GPU.
"""
import hashlib
import sys

import numpy

ROWS, COLUMNS, BLOCK = 8192, 2047, 128
DATA = numpy.random.default_rng(1).integers(-99, 99, (COLUMNS, ROWS)).astype(numpy.float32) / 7
EXPECTED = numpy.maximum(DATA, 0).sum(0, dtype=numpy.float64)

CUDA_SOURCE = """
template <class T> __global__ void positive_sums(const T *x, T *out, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    T sum = 0;
    for (int i = 0; i < columns; i++)
        if (x[i * rows + row] > 0)
            sum += x[i * rows + row];
    out[row] = sum;
}
"""


def with_cupy():
    import cupy

    name = "positive_sums<float>"
    kernel = cupy.RawModule(code=CUDA_SOURCE, name_expressions=[name]).get_function(name)
    out = cupy.empty(ROWS, numpy.float32)
    kernel((ROWS // BLOCK,), (BLOCK,),
           (cupy.asarray(DATA), out, numpy.int32(ROWS), numpy.int32(COLUMNS)))
    return out.get()


def with_numba():
    global cuda, float32  # a closure would be part of the key in Numba's cache
    from numba import cuda, float32

    def positive_sums(x, out):
        row = cuda.grid(1)
        total = float32(0)
        for i in range(x.shape[0]):
            if x[i, row] > 0:
                total += x[i, row]
        out[row] = total

    out = cuda.device_array(ROWS, numpy.float32)
    cuda.jit(cache=True)(positive_sums)[ROWS // BLOCK, BLOCK](cuda.to_device(DATA), out)
    return out.copy_to_host()


def triton_kernel():
    global tl  # Triton looks for it among the kernel's globals
    import triton
    import triton.language as tl

    @triton.jit
    def positive_sums(x, out, rows, columns, BLOCK: tl.constexpr):
        row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        total = tl.zeros([BLOCK], tl.float32)
        for i in range(columns):
            value = tl.load(x + i * rows + row)
            total = tl.where(value > 0, total + value, total)
        tl.store(out + row, total)

    return positive_sums


def compile_with_triton():
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource, compile

    types = dict(x="*fp32", out="*fp32", rows="i32", columns="i32", BLOCK="constexpr")
    source = ASTSource(triton_kernel(), types, {"BLOCK": BLOCK})
    return compile(source, GPUTarget("cuda", 90, 32)).asm["cubin"]


def with_triton():
    import torch

    out = torch.empty(ROWS, device="cuda")
    triton_kernel()[(ROWS // BLOCK,)](torch.from_numpy(DATA).cuda(), out, ROWS, COLUMNS, BLOCK)
    return out.cpu().numpy()


def with_inductor():
    import torch
    from torch._inductor import async_compile, config

    # A choice among kernels by their times would change the order of the sum from run to run.
    config.triton.autotune_pointwise = False
    config.dynamic_scale_rblock = False
    config.split_reductions = False
    # Until its workers are up, Inductor compiles in this process.
    config.compile_threads = 2
    async_compile.AsyncCompile.wait_pool_ready()
    positive_sums = torch.compile(lambda x: torch.where(x > 0, x, 0).sum(0))
    return positive_sums(torch.from_numpy(DATA).cuda()).cpu().numpy()


if __name__ == "__main__":
    if sys.argv[1] == "--compile":
        sys.stdout.buffer.write(compile_with_triton())
    else:
        result = globals()["with_" + sys.argv[1]]()
        numpy.testing.assert_allclose(result, EXPECTED, rtol=1e-3)
        print(hashlib.sha256(result.tobytes()).hexdigest())
