import subprocess
import sys

from lstm_ls.runtime import arithmetic, devices, gpus


def test_auto_means_a_gpu_only_where_torch_can_use_one(monkeypatch):
    monkeypatch.setattr(gpus, "is_offered", lambda: True)
    monkeypatch.setattr(devices, "gpu_fault", lambda: None)
    assert list(map(arithmetic.device_type, ("auto", "cpu", "cuda"))) == ["cuda", "cpu", "cuda"]
    monkeypatch.setattr(devices, "gpu_fault", lambda: "its driver is too old.")
    assert arithmetic.device_type("auto") == "cpu"


def test_a_job_that_sees_no_gpu_knows_its_device_without_torch(monkeypatch):
    monkeypatch.setenv(gpus.VISIBLE, "")
    code = f"import sys, {arithmetic.__name__} as a; print(a.device_type('auto'), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "cpu False\n"


def test_a_gpu_and_each_kind_of_cpu_have_their_own_arithmetic(monkeypatch, tmp_path):
    monkeypatch.setattr(arithmetic, "CPU_INFO", info := tmp_path / "cpuinfo")
    info.write_text("flags : avx2")
    plain = arithmetic.model_arithmetic("cpu")
    info.write_text("flags : avx2 avx512_bf16")
    assert len({plain, arithmetic.model_arithmetic("cpu"), arithmetic.model_arithmetic("cuda")}) == 3
