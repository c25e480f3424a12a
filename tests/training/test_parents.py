import pytest
from lstm_ls.training.seed import _lineage

from lstm_ls.features.backbones.c3d import FINE_TUNED, MMACTION
from lstm_ls.features.spec import BackboneSpec


@pytest.mark.parametrize(("family", "fits"), [("c3d", True), ("timm", False)])
def test_a_model_of_c3d_in_rgb_can_be_fine_tuned(family, fits):
    same = dict.fromkeys(("weights", "hub", "revision", "url"))
    same |= {"backbone": family, "family": family, "sha256": "0", "frames": 1, "precision": "mixed"}
    rgb, bgr = (BackboneSpec(**same, preprocessing=one) for one in (FINE_TUNED, MMACTION))
    assert (_lineage(rgb) == _lineage(bgr)) == fits
