"""Video captioning with listwise supervision.

The names in `__all__` are the whole public Python interface. Every submodule is internal, and may
change in any release.
"""

import os
from typing import TYPE_CHECKING

from lstm_ls.runtime.errors import UserError

if TYPE_CHECKING:
    from lstm_ls.api.project import Project
    from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
    from lstm_ls.captioning.captioner import Captioner

__all__ = ["Captioner", "LstmDecoder", "Project", "UserError"]

# ONNX Runtime, which computes the 8-bit layers and finds voices, would otherwise report its use.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    # On demand, so that the Snakefile and the quick commands do not load torch.
    if name == "Captioner":
        from lstm_ls.captioning.captioner import Captioner

        return Captioner
    if name == "LstmDecoder":
        from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder

        return LstmDecoder
    if name == "Project":
        from lstm_ls.api.project import Project

        return Project
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
