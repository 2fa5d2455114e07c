"""Launches a Triton kernel on PyTorch's tensors, and writes its PTX to the file that is named."""
import sys

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def scaled_sum(x, y, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(out + at, 3 * tl.load(x + at, inside) + tl.load(y + at, inside), inside)


count = 9_000_001  # each tensor spans several of the expandable allocator's mappings
x, y = torch.randn(count, device="cuda"), torch.randn(count, device="cuda")
out = torch.empty_like(x)
kernel = scaled_sum[(triton.cdiv(count, BLOCK),)](x, y, out, count, BLOCK)
assert torch.allclose(out, 3 * x + y, atol=1e-5)
with open(sys.argv[1], "w") as file:
    file.write(kernel.asm["ptx"])
