"""Checkpoints in safetensors files. The last two are kept, in case the last is damaged."""

import json
import logging
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from lstm_ls.storage.atomic import atomic, remove
from lstm_ls.storage.documents import check_header, header

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    inputs: str  # a digest of the data; a checkpoint of other data is ignored

    def save(self, tensors: Mapping[str, Tensor], progress: Mapping[str, Any]) -> None:
        tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        record = json.dumps({**header("checkpoint"), "inputs": self.inputs, "progress": progress})
        last, previous = self._paths()
        with atomic(last) as draft:
            # Written by Python, whose errors say that the disk is full.
            draft.write_bytes(save(tensors, {"record": record, "checksum": _checksum(record, tensors)}))
            if last.exists():
                last.replace(previous)

    def load(self) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        """Return the tensors and the progress of the newest intact checkpoint of these inputs, if any."""
        for path in filter(Path.exists, self._paths()):
            try:
                with safe_open(path, "pt") as file:
                    metadata = file.metadata() or {}
                    tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
                is_intact = metadata["checksum"] == _checksum(metadata["record"], tensors)
            except (SafetensorError, KeyError):
                is_intact = False
            if not is_intact:
                logger.warning("The checkpoint %s is damaged, and is deleted.", path)
                path.unlink()
                continue
            record = json.loads(metadata["record"])
            check_header(record, "checkpoint", path)
            if record["inputs"] == self.inputs:
                return tensors, record["progress"]
            logger.info("The checkpoint %s was made from other data, and is ignored.", path)
        return None

    def retire(self) -> None:
        """Delete the checkpoints, once the trained model is saved."""
        remove(self.folder)

    def _paths(self) -> tuple[Path, Path]:
        return self.folder / "last.safetensors", self.folder / "previous.safetensors"


def _checksum(record: str, tensors: Mapping[str, Tensor]) -> str:
    checksum = zlib.crc32(record.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().tobytes(), zlib.crc32(name.encode(), checksum))
    return str(checksum)
