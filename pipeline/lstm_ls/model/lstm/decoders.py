"""The decoders, by their names in `model.decoder`."""

from lstm_ls.config.settings import Model
from lstm_ls.model.lstm.attention import AttentionDecoder
from lstm_ls.model.lstm.concepts import ConceptDecoder
from lstm_ls.model.lstm.decoder import Decoder
from lstm_ls.model.lstm.fusion import FusedDecoder
from lstm_ls.model.lstm.lstm import LstmDecoder
from lstm_ls.model.lstm.lstm_e import LstmEDecoder
from lstm_ls.model.lstm.mean_lstm import MeanLstmDecoder
from lstm_ls.model.lstm.s2vt import S2vtDecoder
from lstm_ls.model.lstm.temporal import TemporalDecoder

DECODERS = {
    "lstm": LstmDecoder,
    "mean_lstm": MeanLstmDecoder,
    "attention": AttentionDecoder,
    "s2vt": S2vtDecoder,
    "lstm_e": LstmEDecoder,
    "temporal": TemporalDecoder,
}


def build_decoder(settings: Model, feature_size: int, flow_size: int, vocabulary_size: int) -> Decoder:
    """The last `flow_size` of the features are of optical flow, and get a network of their own."""
    kind = DECODERS[settings.decoder]
    plain = kind(settings, feature_size - flow_size, vocabulary_size)
    rgb = ConceptDecoder(plain) if settings.concepts else plain
    if not flow_size:
        return rgb
    return FusedDecoder(rgb, kind(settings, flow_size, vocabulary_size), flow_size, settings.flow_weight)
