"""The settings as they were at launch. Jobs read these, whatever becomes of the user's files."""

from pathlib import Path

from lstm_ls.config.settings import Config
from lstm_ls.planning.changes import write_if_changed
from lstm_ls.planning.steps import LAUNCHES
from lstm_ls.storage.digests import digest

# A cluster job reads the Snakefile again. This environment variable names the file for it.
FROZEN_CONFIG = "LSTM_LS_FROZEN_CONFIG"


def freeze(config: Config) -> Path:
    path = LAUNCHES / f"{digest(config.model_dump(mode='json'))}.json"
    write_if_changed(path, config.model_dump_json(indent=1, ensure_ascii=True))
    return path


def read_frozen(path: Path) -> Config:
    return Config.model_validate_json(path.read_bytes())
