"""The installed package's plugin, and python -m padless compare."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest

import padless.onnxruntime


def python(*words):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True)


def test_sessions_have_the_plugin_and_may_share_options(model):
    options, feeds = ort.SessionOptions(), {"x": np.ones((1, 16, 20, 20), np.float32)}
    expected = ort.InferenceSession(model).run(None, feeds)[0]
    for given in (None, options, options):
        session = padless.onnxruntime.session(model, given)
        assert session.get_providers()[:1] == padless.onnxruntime.get_ep_names()
        np.testing.assert_allclose(session.run(None, feeds)[0], expected, atol=1e-4)


def setting(session_or_options, name):
    try:
        return session_or_options.get_session_config_entry(f"ep.padlessexecutionprovider.{name}")
    except RuntimeError:
        return None


@pytest.mark.parametrize("has_provider", [False, True])
def test_settings_apply_to_one_session_alone(model, has_provider):
    options = ort.SessionOptions()
    options.add_session_config_entry("ep.padlessexecutionprovider.claim", "all")
    if has_provider:
        options.add_provider("CPUExecutionProvider", {})
    first = padless.onnxruntime.session(model, options, precision="bf16")
    assert padless.onnxruntime.get_ep_name() in first.get_providers()
    with pytest.raises(Exception, match='precision is "f8"'):
        padless.onnxruntime.session(model, options, precision="f8")
    assert setting(options, "precision") in (None, "f32")
    second = padless.onnxruntime.session(model, options).get_session_options()
    assert setting(second, "precision") in (None, "f32")
    assert setting(second, "claim") == "all"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_package_runs_on_threads_of_its_own_and_loads_no_openmp(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    code = """if True:
        import os, re, numpy as np, padless.onnxruntime
        before = len(os.listdir("/proc/self/task"))
        padless.pool(np.ones((1, 500, 500, 32), np.float32), kernel=[3, 3])
        print(len(os.listdir("/proc/self/task")) - before)
        print(re.findall("lib[gi]?omp", open("/proc/self/maps").read()))
    """
    assert python("-c", code).stdout.split() == ["2", "[]"]


def test_the_package_and_a_model_may_lie_in_a_folder_with_any_name(model, tmp_path, monkeypatch):
    folder = tmp_path / "Größe 模型"
    shutil.copytree(
        Path(padless.__file__).parent, folder / "padless", copy_function=shutil.copyfile
    )
    shutil.copy(model, folder / "模型.onnx")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    assert python("-c", "import padless; print(padless.__file__.isascii())").stdout == "False\n"
    report = python("-m", "padless", "compare", folder / "模型.onnx", "--rounds", 1, "--size", 9)
    assert "1 (1 Conv)" in report.stdout, report.stderr


def test_the_package_does_not_need_onnxruntime():
    code = "import sys; sys.modules['onnxruntime'] = None; import padless.onnxruntime as plugin;"
    assert "padless_onnxruntime." in python("-c", code + "print(plugin.get_library_path())").stdout


def test_a_build_without_the_plugin_says_what_is_missing(monkeypatch, tmp_path):
    monkeypatch.setattr("padless._system.__file__", str(tmp_path / "_system.py"))
    with pytest.raises(FileNotFoundError, match="headers"):
        padless.onnxruntime.session("model.onnx")


def test_compare_reports_on_a_shape_or_on_given_inputs(model, tmp_path):
    np.savez(tmp_path / "zeros.npz", x=np.zeros((1, 16, 300, 300), np.float32))
    for flags in (["--shape", "x=2,16,200,200"], ["--inputs", tmp_path / "zeros.npz"]):
        report = python("-m", "padless", "compare", model, "--rounds", 1, *flags).stdout
        assert "1 (1 Conv)" in report
        assert 'Atan "y": padless has no such operator' in report
        assert "with padless" in report
        assert re.search(
            r"loading: +\d+ ms.*\npeak memory: +[1-9]\d* MB with padless, [1-9]", report
        )
        assert ("in outputs of up to 0\n" in report) == ("--inputs" in flags)


def test_compare_traces_steps_and_their_tasks(model, tmp_path):
    trace = tmp_path / "trace.json"
    flags = ["--rounds", 1, "--shape", "x=1,16,96,96", "--threads", 2, "--trace"]
    report = python("-m", "padless", "compare", model, *flags, trace).stdout
    assert re.search(r"of FMA peak  threads\n(.*\n)* +[\d.]+ +[\d.]+% +\d+% +2  ", report), report
    spans = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    steps = [span for span in spans if span["tid"] == 0]
    assert sum(step["args"]["multiplies"] for step in steps) > 94 * 94 * 16 * 16
    assert {span["tid"] for span in spans} == {0, 1, 2}

    saved = model.read_bytes()
    assert "would overwrite" in python("-m", "padless", "compare", model, *flags, model).stderr
    assert model.read_bytes() == saved


def test_compare_names_what_is_wrong(model):
    for flags, words in (
        ([model, "--shape", "z=1,2"], "no input 'z'"),
        ([model, "--shape", "1,3,8,8"], "invalid dimensions"),
        ([model, "--inputs", model], "not a zip file"),
        ([__file__], "Protobuf"),
    ):
        result = python("-m", "padless", "compare", *flags)
        assert (result.returncode, result.stdout) == (1, "")
        assert words in result.stderr
        assert "Traceback" not in result.stderr
