"""PyTorch's tensors go through a kernel where they lie, in the order of PyTorch's stream."""

import sys

import terrace
import torch
from torch.profiler import ProfilerActivity, profile

matmul = terrace.compile(sys.argv[1]).matmul
a, b = (torch.randint(-3, 4, (512, 512), device="cuda").float() for _ in range(2))
c, wanted = torch.zeros_like(a), (a.double() @ b.double()).float()
# The first call also loads the kernels.
matmul(a, b, c)
assert torch.equal(c, wanted)

with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as recording:
    matmul(a, b, c)
    torch.cuda.synchronize()
names = [event.name for event in recording.events()]
assert any("matmul_kernel" in name for name in names) and not any("memcpy" in name.lower() for name in names), names
assert torch.equal(c, 2 * wanted)

# On any other stream the kernel would run before the zeros, and a call that waited would find this one idle.
c.zero_().add_(1)
torch.cuda.synchronize()
stream = torch.cuda.Stream()
with torch.cuda.stream(stream):
    torch.cuda._sleep(2_000_000_000)
    c.zero_()
    matmul(a, b, c)
    assert not stream.query()
stream.synchronize()
assert torch.equal(c, wanted)
