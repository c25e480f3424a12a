"""Checksums and second sources, with a loopback server in the publishers' place."""

import hashlib
import re
from functools import partial

import pytest
from huggingface_hub import hf_hub_url

from defaults import backbone
from fileserver import Behaviour, Drop, Handler, serve, unreachable
from lstm_ls.features import availability, sources
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.features.weights import weights_digest
from lstm_ls.runtime.errors import UserError
from weightfiles import write_tiny_backbone, write_tiny_siglip


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Its address and its requests. It has first.pth, which is not what was published, and second.pth."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "site").mkdir()
    for seed, name in enumerate(("first.pth", "second.pth")):
        write_tiny_backbone(tmp_path / "site" / name, seed)
    published = hashlib.sha256((tmp_path / "site/second.pth").read_bytes()).hexdigest()
    monkeypatch.setattr(sources, "CHECKSUMS", dict.fromkeys(("first.pth", "second.pth"), published[:8]))
    with serve(tmp_path / "site", behaviour := Behaviour()) as url:
        yield url, behaviour.requests, published


def test_each_of_the_papers_backbones_has_two_sources_and_their_checksums():
    for name in ("vgg19", "c3d"):
        first, second = sources.sources_of(backbone(name))
        for url in filter(None, (first.url, second.url)):
            assert [sources.checksum_of(url)] == re.findall(r"-([0-9a-f]{8})\.pth$", url)
    for own in ({"url": "http://127.0.0.1/mine.pth"}, {"weights": "mine.pth"}):
        assert len(sources.sources_of(backbone("c3d", **own))) == 1


@pytest.mark.parametrize("first", ["{closed}/first.pth", "{url}/absent.pth", "{url}/first.pth"])
def test_the_second_source_is_the_fallback_and_is_then_used_again(site, monkeypatch, first):
    url, requests, published = site
    with unreachable() as closed:
        settings = backbone("test_resnet", url=first.format(closed=closed, url=url))
        monkeypatch.setitem(sources.SECOND_SOURCES, settings.url, f"{url}/second.pth")
        spec = describe(settings)
    assert (spec.url, spec.sha256) == (f"{url}/second.pth", published)
    requests.clear()
    assert describe(settings) == spec
    assert pinned_weights(spec).is_file()
    assert requests == []


def test_a_file_with_another_checksum_is_not_kept(site, tmp_path):
    url, _, published = site
    with pytest.raises(UserError, match=f"the published one begins with {published[:8]}"):
        describe(backbone("test_resnet", url=f"{url}/first.pth"))
    assert not [path for path in tmp_path.glob("cache/**/*") if path.is_file() and path.stat().st_size]


def test_a_file_in_the_hubs_cache_must_have_the_hubs_checksum(tmp_path, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    name = hashlib.sha256(b"weights").hexdigest()
    (tmp_path / "blobs").mkdir()
    (tmp_path / "blobs" / name).write_bytes(b"weights")
    (file := tmp_path / "model.safetensors").symlink_to(f"blobs/{name}")
    assert weights_digest(file) == name
    file.write_bytes(b"weighty")
    with pytest.raises(UserError, match=f"damaged.*Delete .*blobs/{name}"):
        weights_digest(file)
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1")
    assert weights_digest(file) == hashlib.sha256(b"weighty").hexdigest()


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [(None, 7), (503, 0), (Drop(), 0), (403, "403 Forbidden")],
    ids=["sound", "busy", "hangs up", "refuses"],
)
def test_a_mirror_of_the_hub_is_asked_and_fails_only_by_refusing(tmp_path, monkeypatch, fault, outcome):
    (file := tmp_path / (path := "nobody/tiny/resolve/main/model.safetensors")).parent.mkdir(parents=True)
    file.write_text("weights")
    monkeypatch.setattr(Handler, "do_HEAD", Handler.do_GET, raising=False)
    asked = sources.sources_of(backbone("test_resnet", hub="nobody/tiny"))
    with serve(tmp_path, Behaviour({path: [fault]})) as url:
        monkeypatch.setattr(availability, "hf_hub_url", partial(hf_hub_url, endpoint=url))
        if isinstance(outcome, int):
            assert list(availability.pending_download(asked, ()).values()) == [outcome]
        else:
            with pytest.raises(UserError, match=f"nobody/tiny: {outcome}"):
                availability.pending_download(asked, ())


def test_a_path_in_the_place_of_a_repository_is_a_users_mistake():
    with pytest.raises(UserError, match="not the name of a repository"):
        availability.pending_download(sources.sources_of(backbone("test_resnet", hub="/my/own/copy")), ())


def test_a_folder_may_hold_the_whole_processors_config_in_place_of_the_preprocessors(tmp_path):
    settings = backbone("siglip2", weights=write_tiny_siglip(tmp_path)["weights"])
    spec, file = describe(settings), tmp_path / "preprocessor_config.json"
    (tmp_path / "processor_config.json").write_text(f'{{"image_processor": {file.read_text()}}}')
    file.unlink()
    assert describe(settings) == spec
