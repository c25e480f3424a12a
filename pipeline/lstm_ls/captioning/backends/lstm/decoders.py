"""The decoders, by their names in `model.decoder`."""

from collections.abc import Collection

from lstm_ls.captioning.backends.lstm.attention import AttentionDecoder
from lstm_ls.captioning.backends.lstm.concepts import ConceptDecoder
from lstm_ls.captioning.backends.lstm.decoder import Decoder
from lstm_ls.captioning.backends.lstm.fusion import FusedDecoder
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.captioning.backends.lstm.lstm_e import LstmEDecoder
from lstm_ls.captioning.backends.lstm.mean_lstm import MeanLstmDecoder
from lstm_ls.captioning.backends.lstm.s2vt import S2vtDecoder
from lstm_ls.captioning.backends.lstm.temporal import TemporalDecoder
from lstm_ls.config.outside import import_named
from lstm_ls.config.settings import Model
from lstm_ls.runtime.errors import UserError

DECODERS = {
    "lstm": LstmDecoder,
    "mean_lstm": MeanLstmDecoder,
    "attention": AttentionDecoder,
    "s2vt": S2vtDecoder,
    "lstm_e": LstmEDecoder,
    "temporal": TemporalDecoder,
}


def build_decoder(
    settings: Model,
    feature_size: int,
    flow_size: int,
    vocabulary_size: int,
    allow_import: Collection[str] = (),
) -> Decoder:
    """Build a decoder. The last `flow_size` features are of optical flow, and get a second network."""
    kind = DECODERS.get(settings.decoder) or import_named(settings.decoder, allow_import)
    if not (isinstance(kind, type) and issubclass(kind, LstmDecoder)):
        raise UserError(f"model.decoder: {settings.decoder} must be a subclass of lstm_ls.LstmDecoder.")
    plain = kind(settings, feature_size - flow_size, vocabulary_size)
    rgb = ConceptDecoder(plain) if settings.concepts else plain
    if not flow_size:
        return rgb
    return FusedDecoder(rgb, kind(settings, flow_size, vocabulary_size), flow_size, settings.flow_weight)
