"""A network in a model folder."""

from pathlib import Path

from safetensors.torch import load_file, save

from lstm_ls.model.folder import WEIGHTS, Card
from lstm_ls.model.lstm.decoder import Decoder
from lstm_ls.model.lstm.decoders import build_decoder
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest


def write_network(folder: Path, network: Decoder) -> str:
    """Returns the checksum for the card."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(
        save({name: tensor.cpu() for name, tensor in network.state_dict().items()})
    )
    return file_digest(folder / WEIGHTS)


def checked(path: Path, sha256: str) -> Path:
    if not path.is_file() or file_digest(path) != sha256:
        raise UserError(f"{path} is missing, damaged or another model's. Copy the whole model folder again.")
    return path


def read_network(folder: Path, card: Card) -> Decoder:
    path = checked(folder / WEIGHTS, card.weights_sha256)
    network = build_decoder(card.model, card.feature_size, card.flow_size, len(card.words))
    try:
        network.load_state_dict(load_file(path))
    except RuntimeError as error:
        raise UserError(
            f"{path} does not fit the model that {folder} describes. Copy the folder again."
        ) from error
    return network.eval()
