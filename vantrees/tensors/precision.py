"""Float32 at its full precision, whatever the caller has set.

Autocast, TF32 and bfloat16 products would let a gradient pass its clip, and spoil cached features.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from vantrees.base.errors import needs_extra

with needs_extra("train"):
    import torch

BY_OPERATION = hasattr(torch.backends, "fp32_precision")  # from PyTorch 2.9

# The switches are process-wide, so only the last thread to leave puts them back.
_lock, _undo, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    global _users
    with _lock:
        (_switch_operations if BY_OPERATION else _switch_libraries)(device)
        _users += 1
    try:
        with torch.autocast("cuda" if device.type == "cuda" else "cpu", enabled=False):
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


def _switch_operations(device: torch.device) -> None:
    backends: Any = torch.backends
    if device.type == "cuda":
        operations = backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    else:
        operations = backends.mkldnn.matmul, backends.mkldnn.conv, backends.mkldnn.rnn
    for operation in operations:
        if operation.fp32_precision not in ("none", "ieee"):
            _undo.callback(_restore, operation, operation.fp32_precision)
            operation.fp32_precision = "ieee"


def _restore(operation: Any, precision: str) -> None:
    """One that inherited its precision from its backend goes on inheriting."""
    operation.fp32_precision = "none"
    if operation.fp32_precision != precision:
        operation.fp32_precision = precision


def _switch_libraries(device: torch.device) -> None:
    if (precision := torch.get_float32_matmul_precision()) != "highest":
        _undo.callback(torch.set_float32_matmul_precision, precision)
        torch.set_float32_matmul_precision("highest")
    if device.type == "cuda" and torch.backends.cudnn.allow_tf32:
        _undo.callback(setattr, torch.backends.cudnn, "allow_tf32", True)
        torch.backends.cudnn.allow_tf32 = False
