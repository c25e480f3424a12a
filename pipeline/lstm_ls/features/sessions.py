"""Small graphs in ONNX Runtime, which share one set of threads."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import onnx.parser
import onnxruntime
import torch
from onnx.numpy_helper import from_array
from torch import Tensor

_pool = cache(ThreadPoolExecutor)


def open_session(graph: str, constants: Mapping[str, Tensor]) -> Any:
    """Return an inference session for a graph in ONNX's text form, with these initialisers."""
    model = onnx.parser.parse_model(graph)
    model.graph.initializer.extend(from_array(value.numpy(), name) for name, value in constants.items())
    options = onnxruntime.SessionOptions()
    # Otherwise each session would keep threads and memory of its own.
    options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def run_in_threads(compute: Callable[..., None], *parts: Iterable[Any]) -> None:
    """Call `compute` as `map` would, on as many threads as torch may use."""
    threads = torch.get_num_threads()
    list((_pool(threads).map if threads > 1 else map)(compute, *parts))
