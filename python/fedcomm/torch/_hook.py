"""DDP's gradients as a mean over the workers that are still there.

DDP checks a hook's annotations, so they cannot be postponed here.
"""

import itertools
import math
import zlib
from typing import Any

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import GradBucket

import fedcomm

from ._joining import group_of
from ._work import Work

_numbers = itertools.count()


class HookState:
    """DDP's process group, and any arguments of `Communicator.average`, such as `secure=True`."""

    def __init__(self, group: dist.ProcessGroup | None = None, **arguments: Any) -> None:
        self._group, self._arguments = group, arguments
        self._number = next(_numbers)


def average_hook(state: HookState | None, bucket: GradBucket) -> torch.futures.Future[torch.Tensor]:
    """For `ddp.register_comm_hook(state, average_hook)`; `state` may be None."""
    group, gradients = group_of(state._group if state else None), bucket.buffer()
    group.has_hook = True
    if state and state._arguments:
        # Each bucket has error feedback of its own, and DDP may fill it with other parameters.
        layout = zlib.crc32(str([p.shape for p in bucket.parameters()]).encode())
        name = f"hook {state._number}, bucket {bucket.index()}, {layout:x}"
        arguments = {"deadline": group.deadline(), **state._arguments}
        request = group.comm.iaverage(gradients, out=gradients, name=name, **arguments)
    else:
        request = group.comm.iallreduce(gradients, "mean", deadline=group.deadline())

    def result(_: object) -> torch.Tensor:
        try:
            return request.wait()
        except fedcomm.NotFiniteError:  # as a sum would have it, and as GradScaler expects
            return gradients.fill_(math.nan)

    return Work([request], [gradients], lambda: None, group.comm).get_future().then(result)
