"""padless.litert, and the commands of the package on LiteRT's models."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from ai_edge_litert.interpreter import Interpreter

import padless.litert

sys.path.append(str(Path(__file__).parents[1] / "litert"))
from models import Model, assert_close, reference, run
from test_interpreters import network


@pytest.fixture(autouse=True)
def content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.tflite").write_bytes(network(Model()))
    return Path("model.tflite").read_bytes()


def python(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True)


def test_the_delegate_runs_a_model(content):
    ours = Interpreter("model.tflite", experimental_delegates=[padless.litert.delegate(threads=2)])
    assert sum(node["op_name"] == "DELEGATE" for node in ours._get_ops_details()) == 2
    feeds = [Model().values((1, 24, 24, 16))]
    assert_close(run(ours, feeds), run(reference(content), feeds))


def test_compare_takes_a_tflite_file():
    result = python(
        "-m", "padless", "compare", "model.tflite", "--shape=2,9,9,16", "--trace=t.json"
    )
    assert result.returncode == 0, result.stderr
    assert "nodes claimed:      4 (2 CONV_2D, 1 PRELU, 1 ADD)" in result.stdout
    assert "nodes left:         1 (1 BUILTIN_105)" in result.stdout
    assert "[2, 9, 9, 16]" in json.loads(Path("t.json").read_text())["traceEvents"][0]["name"]


def test_run_gives_it_to_interpreters_that_choose_nothing_else(monkeypatch):
    code = """if True:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType
        for arguments in (
            {},
            {"experimental_delegates": [], "num_threads": 2},
            {"experimental_op_resolver_type": OpResolverType.BUILTIN_REF},
            {"experimental_preserve_all_tensors": True},
        ):
            nodes = Interpreter("model.tflite", **arguments)._get_ops_details()
            print(any(node["op_name"] == "DELEGATE" for node in nodes))
    """
    assert python("-m", "padless", "run", "-c", code).stdout.split() == ["True"] * 2 + ["False"] * 2
    monkeypatch.setenv("PADLESS_ISA", "abacus")
    result = python("-m", "padless", "run", "-c", code)
    assert (result.stdout.split(), "abacus" in result.stderr) == (["False"] * 4, True)
