"""Arrays of NumPy, CuPy, PyTorch and JAX, as the library's memory."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

Array = Any  # of any of the four

_MODULES = {"cupy": "cupy", "torch": "torch", "jax": "jax.numpy", "jaxlib": "jax.numpy"}
# DLPack's number for the default stream, by its number for CUDA and for ROCm. The library's own follows that stream.
_DEFAULT_STREAMS = {2: 1, 10: 0}
_ONEAPI = 14  # DLPack's number for an Intel GPU


def _module(array: object) -> Any:
    for kind in type(array).__mro__:
        if name := _MODULES.get(kind.__module__.partition(".")[0]):
            return sys.modules[name]
    return np


def _exported(array: Array) -> object:
    """A DLPack capsule, whose memory holds the array's values by the time that the library reads it."""
    kind = array.__dlpack_device__()[0]
    if kind in _DEFAULT_STREAMS:
        return array.__dlpack__(stream=_DEFAULT_STREAMS[kind])
    # DLPack has no number for a SYCL queue, so the host waits. JAX does that by itself.
    if kind == _ONEAPI and _module(array).__name__ == "torch":
        _module(array).xpu.synchronize(array.device)
    return array.__dlpack__()


def memory(array: Array) -> Any:
    """What `_core` takes for an array. Only NumPy arrays that are not complex, or are oddly stored, get copied.

    For anything else it is the cause as text, which `_core` raises on every rank.
    """
    try:
        if _module(array) is not np:
            return _exported(array)
        values = np.asarray(array)
        values = values.astype(np.result_type(values.dtype, np.complex64).newbyteorder("="), casting="safe", copy=False)
        if values.dtype not in (np.complex64, np.complex128):
            raise TypeError(f"its type is {values.dtype}")
        return values.copy() if any(stride % values.itemsize for stride in values.strides) else values
    except (TypeError, ValueError, BufferError, RuntimeError, AttributeError) as error:
        return f"expected an array of complex numbers, not this {type(array).__name__}: {error}"


def reals(array: Array) -> Any:
    """The same for an array of real numbers, which is never copied."""
    return array if _module(array) is np else memory(array)


def is_single(array: Array) -> bool:
    return str(getattr(array, "dtype", "")).endswith(("complex64", "float32", "c8"))


def empty(shape: Sequence[int], like: Array, single: bool) -> Array:
    """An array of the kind of `like`, on its device, from its own pool of memory."""
    module = _module(like)
    dtype = module.complex64 if single else module.complex128
    if module.__name__ in ("numpy", "cupy"):
        return module.empty(shape, dtype)
    # Without its x64 mode, JAX warns and gives complex64.
    return module.empty(tuple(shape), dtype=dtype, device=like.device)


def stacked(arrays: list[Array]) -> Array:
    return _module(arrays[0]).stack(arrays)
