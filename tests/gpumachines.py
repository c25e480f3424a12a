"""A fake NVIDIA driver and PCI bus, with nothing else on the PATH."""

from lstm_ls.runtime import gpus


def machine(folder, monkeypatch, *cards, on_the_bus=False):
    """A card is a line of `nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv,noheader`."""
    if cards:
        uuids, lines = "\n".join(f"GPU-{place}" for place in range(len(cards))), "\n".join(cards)
        script = f'#!/bin/sh\ncase "$1" in *=uuid) echo "{uuids}";; *) echo "{lines}";; esac\n'
        (folder / "nvidia-smi").write_text(script)
        (folder / "nvidia-smi").chmod(0o755)
    # The first is a bridge that NVIDIA made.
    for name, kind in {"bridge": "0x060400", **({"card": "0x030200"} if on_the_bus else {})}.items():
        (folder / "pci" / name).mkdir(parents=True)
        (folder / "pci" / name / "vendor").write_text("0x10de\n")
        (folder / "pci" / name / "class").write_text(f"{kind}\n")
    monkeypatch.setattr(gpus, "PCI_DEVICES", folder / "pci")
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv(gpus.VISIBLE, raising=False)
