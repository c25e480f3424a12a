"""The arithmetic that this process would compute in, for the keys of caches. Importing it loads no torch."""

from pathlib import Path

from lstm_ls.runtime import gpus

DEVICE_TYPES = ("cpu", "cuda")
CPU_INFO = Path("/proc/cpuinfo")


def device_type(setting: str) -> str:
    """Return the type of device that the setting means here. It loads torch only if there may be a GPU."""
    if setting == "cpu" or (setting == "auto" and not gpus.is_offered()):
        return "cpu"
    from lstm_ls.runtime.devices import choose_device

    return choose_device(setting).type


def model_arithmetic(device: str) -> str:
    """Return a name for how a caption model rounds on that type of device. Some CPUs use bfloat16."""
    return "cpu-bfloat16" if device == "cpu" and has_bfloat16() else device


def has_bfloat16() -> bool:
    return CPU_INFO.exists() and "avx512_bf16" in CPU_INFO.read_text()
