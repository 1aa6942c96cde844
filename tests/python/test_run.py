"""python -m padless run, and padless.onnxruntime.enable."""

import os
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

RUN = [sys.executable, "-m", "padless", "run"]
PROLOGUE = """
import sys
import numpy as np
import onnxruntime as ort
from onnxruntime import InferenceSession

model, CPU = "model.onnx", "CPUExecutionProvider"

def show(session):
    print("PadlessExecutionProvider" in session.get_providers())
"""


@pytest.fixture(autouse=True)
def beside_the_model(model, monkeypatch):
    monkeypatch.chdir(model.parent)


def start(*words):
    result = subprocess.run(words, capture_output=True, text=True)
    # ONNX Runtime says this under Wine.
    result.stderr = result.stderr.replace("Failed to create DXGI factory.\n", "")
    return result


def shown(code):
    """What the code prints, if it logs nothing."""
    result = start(*RUN, "-c", PROLOGUE + dedent(code))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_sessions_on_the_cpu_get_the_plugin():
    code = """
        class Subclass(InferenceSession): pass
        options = ort.SessionOptions()
        show(InferenceSession(model))
        show(Subclass(open(model, "rb").read(), options, [CPU], [{}]))
        session = InferenceSession(model, sess_options=options, providers=[(CPU, {})])
        show(session)
        session.set_providers([CPU])
        show(session)
        print(session.run(None, {"x": np.zeros((1, 16, 50, 50), np.float32)})[0].shape[3])
    """
    assert shown(code) == ["True"] * 4 + ["50"]


def test_other_sessions_are_left_alone_even_with_used_options(tmp_path):
    code = """
        options = ort.SessionOptions()
        show(InferenceSession(model, options))
        show(InferenceSession(model, options, ["AzureExecutionProvider", CPU]))
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = "saved.onnx"
        show(InferenceSession(model, options))
        show(InferenceSession(model, options, ort.get_available_providers()))
    """
    assert shown(code) == ["True", "False", "False", "False"]
    assert (tmp_path / "saved.onnx").exists()


def test_a_replaced_initializer_counts():
    code = """
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        zeros = ort.OrtValue.ortvalue_from_numpy(np.zeros((16, 16, 3, 3), np.float32))
        options.add_initializer("w", zeros)
        feeds = {"x": np.ones((1, 16, 50, 50), np.float32)}
        print(InferenceSession(model, options).run(None, feeds)[0].any())
    """
    assert shown(code) == ["False"]


def test_a_model_that_fails_with_the_plugin_loads_without(monkeypatch):
    monkeypatch.setenv("PADLESS_ISA", "abacus")
    result = start(*RUN, "-c", PROLOGUE + "show(InferenceSession(model))")
    assert (result.returncode, result.stdout) == (0, "False\n")
    assert "runs without padless" in result.stderr
    assert "abacus" in result.stderr


def test_a_model_that_never_loads_gives_its_own_error():
    code = PROLOGUE + "InferenceSession(b'nonsense')"
    ours, plain = start(*RUN, "-c", code), start(sys.executable, "-c", code)
    assert ours.stderr.splitlines()[-1] == plain.stderr.splitlines()[-1]
    assert "without padless" not in ours.stderr


def test_enable_works_from_inside_and_beside_session():
    code = """
        import padless.onnxruntime
        show(InferenceSession(model))
        padless.onnxruntime.enable()
        padless.onnxruntime.enable()
        show(InferenceSession(model))
        show(padless.onnxruntime.session(model, claim="all"))
    """
    result = start(sys.executable, "-c", PROLOGUE + dedent(code))
    assert (result.stdout.split(), result.stderr) == (["False", "True", "True"], "")


@pytest.mark.parametrize("words", [["program.py"], ["-m", "program"], ["command"]])
def test_a_program_starts_and_ends_as_it_would_alone(tmp_path, monkeypatch, words):
    code = "print(__name__, sys.argv, sys.path, file=sys.stderr)\n"
    code += "show(InferenceSession(model))\nsys.exit(7)"
    (tmp_path / "program.py").write_text(PROLOGUE + code)
    (tmp_path / "command").write_text(f"#!{sys.executable}{PROLOGUE}{code}")
    (tmp_path / "command").chmod(0o755)
    if sys.platform == "win32" and words == ["command"]:
        (tmp_path / "command.bat").write_text(f'@"{sys.executable}" "%~dp0command" %*')
        words = ["command.bat"]
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    words = [*words, "--help", "-m", "", "ü ñ"]
    ours = start(*RUN, *words)
    plain = start(*([] if words[0].startswith("command") else [sys.executable]), *words)
    assert (ours.stdout, ours.returncode, ours.stderr) == ("True\n", 7, plain.stderr)


def test_the_program_gets_the_signals():
    code = "import time; print(flush=True); time.sleep(60); print('alive')"
    with subprocess.Popen([*RUN, "-c", code], stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        program.terminate()
        assert program.wait() == (1 if sys.platform == "win32" else -signal.SIGTERM)
        assert program.stdout.read() == b""  # No process is left to write.


def test_children_get_the_plugin_too():
    child = PROLOGUE + "show(InferenceSession(model))"
    assert shown(f"import subprocess; subprocess.run([sys.executable, '-c', {child!r}])") == [
        "True"
    ]


def test_nothing_is_imported_early_and_a_sitecustomize_still_runs(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    code = "import sys; print({'onnxruntime', 'padless'} & set(sys.modules), sys.flags.optimize)"
    result = start(sys.executable, "-O", *RUN[1:], "-c", code)
    assert result.stdout.splitlines()[-2:] == ["mine", "set() 1"]


def test_it_names_what_is_wrong():
    result = start(*RUN, "no-such-thing")
    assert (result.returncode, "no-such-thing is neither" in result.stderr) == (127, True)
    assert "usage" in start(*RUN).stderr
    assert "leave out -E" in start(sys.executable, "-E", *RUN[1:], "-c", "pass").stderr
