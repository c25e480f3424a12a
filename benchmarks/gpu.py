"""`make test-gpu`: the CUDA paths' tests, and then their benchmarks.

In a checkout, with no library but torch, this runs the parts that can do without the others, and says so.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "pipeline"))

import torch  # noqa: E402
from torch.nn import functional  # noqa: E402

from lstm_ls.captioning.backends.lstm.softmax import softmax_costs  # noqa: E402
from lstm_ls.runtime.devices import choose_device  # noqa: E402
from lstm_ls.runtime.errors import plain_errors  # noqa: E402

OTHER_LIBRARIES = ("pytest", "snakemake", "av", "timm", "transformers")
STEPS, HIDDEN, WORDS = 2000, 1024, 9462  # of a batch at the paper's size


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--msvd", type=Path, help="MSVD's folder, for the rows of `make bench` too")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda", help="cpu is a rehearsal")
    arguments = parser.parse_args()
    device = choose_device(arguments.device)
    print(f"torch {torch.__version__} on {torch.cuda.get_device_name() if device.type == 'cuda' else device}")
    paths = [str(ROOT / "pipeline"), str(ROOT / "tests"), os.environ.get("PYTHONPATH")]
    os.environ.update(LSTM_LS_TEST_DEVICE=device.type, PYTHONPATH=os.pathsep.join(filter(None, paths)))

    passed = [_run("unittest", "discover", "tests/gpu", "test_torch_alone.py")]
    time_softmax(device)
    if absent := [name for name in OTHER_LIBRARIES if not find_spec(name)]:
        print(f"Without {', '.join(absent)}, the models and the workflow are left out. See `make install`.")
    else:
        passed.append(_run("pytest", "-q", "tests/gpu/test_models.py", "tests/workflow/test_gpu.py"))
        passed.append(_run("benchmarks.paper", "--device", device.type))
        if arguments.msvd:
            rows = ("train", "extract", "generate")
            passed.append(
                _run("benchmarks", *rows, "--device", device.type, "--msvd", arguments.msvd.absolute())
            )
    return not all(passed)


def time_softmax(device: torch.device) -> None:
    """Time the softmax with its gradients, which is most of a training step."""
    shapes = (STEPS, HIDDEN), (WORDS, HIDDEN), (WORDS,)
    outputs, weight, bias = (torch.randn(shape, device=device).div(32).requires_grad_() for shape in shapes)
    rows, words = torch.arange(STEPS, device=device), torch.randint(WORDS, (STEPS,), device=device)

    def milliseconds(costs: Callable[[], torch.Tensor]) -> float:
        times = []
        for _ in range(20 if device.type == "cuda" else 2):
            started = time.perf_counter()
            torch.autograd.grad(costs().sum(), (outputs, weight, bias))[2][0].item()
            times.append(time.perf_counter() - started)
        return 1000 * min(times)

    ours = milliseconds(lambda: softmax_costs(outputs, weight, bias, rows, words))
    plain = milliseconds(lambda: -functional.linear(outputs, weight, bias).log_softmax(1)[rows, words])
    print(f"softmax and its gradients: {ours:.1f} ms, against autograd's {plain:.1f} ms", flush=True)


def _run(module: str, *words: str | Path) -> bool:
    return subprocess.run([sys.executable, "-m", module, *words], cwd=ROOT).returncode == 0


if __name__ == "__main__":
    with plain_errors():
        sys.exit(main())
