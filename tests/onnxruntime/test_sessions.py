"""Options of a session, its threads, and what the plugin brings into the process."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from graphs import assert_close, gaussian, make_model, node, plugin_options, start
from onnx import TensorProto, helper, numpy_helper
from sessions import count_nodes

SHAPE = [1, 16, 8, 8]
WEIGHTS = {"w": gaussian(16, 16, 3, 3, seed=1) / 12}
NODES = [node("Conv", ["x", "w"], ["c"]), node("Relu", ["c"], ["y"])]
MODEL = make_model(NODES, {"x": ["n", 16, "h", "w"]}, WEIGHTS)
FEEDS = {"x": gaussian(*SHAPE)}


def answer(model: bytes | Path) -> list[np.ndarray]:
    return start(model, ort.SessionOptions()).run(None, FEEDS)


def logging_session(threads: int) -> ort.InferenceSession:
    options = plugin_options()
    options.intra_op_num_threads = threads
    options.log_severity_level = 1
    return start(MODEL, options)


def test_the_claim_option_is_checked() -> None:
    with pytest.raises(Exception, match='claim is "most"; it must be auto or all'):
        start(MODEL, plugin_options(claim="most"))


def test_the_log_describes_each_plan_once(capfd: pytest.CaptureFixture[str]) -> None:
    session = logging_session(1)

    def plans(sizes: list[int]) -> int:
        for size in sizes:
            session.run(None, {"x": gaussian(1, 16, size, 3)})
        return capfd.readouterr().err.count("padless: plan")

    assert plans([3, 4, 3, 4, 3]) == 2
    assert plans(list(range(5, 40))) == 35
    assert plans([39, 3]) == 1  # The cache is bounded.


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="it needs two cores")
def test_threads_that_miss_the_first_runs_are_found(capfd: pytest.CaptureFixture[str]) -> None:
    session = logging_session(2)
    for _ in range(10):  # Too small to share, so the pool's thread takes no part.
        session.run(None, {"x": gaussian(1, 16, 3, 3)})
    assert "padless: found" not in capfd.readouterr().err
    large = {"x": gaussian(1, 16, 200, 200)}
    for _ in range(2000):
        session.run(None, large)
        if "padless: found 2 threads" in capfd.readouterr().err:
            return
    pytest.fail("the second thread was never found")


def test_one_thread_stays_one(capfd: pytest.CaptureFixture[str]) -> None:
    session = logging_session(1)
    for _ in range(20):
        session.run(None, {"x": gaussian(1, 16, 64, 64)})
    log = capfd.readouterr().err
    assert "padless: plan" in log
    assert "padless: found" not in log


def test_it_links_no_openmp(plugin: Path) -> None:
    command = ["readelf", "--dynamic", "--dyn-syms", "--wide", plugin]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "libc.so" in listing
    assert not re.findall(r"lib[gi]?omp\S*|GOMP_\w+|\bomp_\w+|__kmpc\w+", listing)


@pytest.mark.parametrize("offset", [1, 2, 3])
def test_external_data_at_any_offset(tmp_path: Path, offset: int) -> None:
    nodes = [
        node("Conv", ["x", "w", "b"], ["c"]),
        node("Mul", ["c", "scale"], ["m"]),
        node("MatMul", ["m", "matrix"], ["y"]),
    ]
    constants = WEIGHTS | {"b": gaussian(16), "scale": gaussian(6), "matrix": gaussian(6, 300)}
    whole = make_model(nodes, {"x": SHAPE}, constants)
    model, data = onnx.load_from_string(whole), bytes(offset)
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, "data", len(data), len(tensor.raw_data))
        data += tensor.raw_data
        tensor.ClearField("raw_data")
    (tmp_path / "data").write_bytes(data)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    session = start(tmp_path / "model.onnx", plugin_options())
    assert_close(session.run(None, FEEDS), answer(whole))
    assert count_nodes(session, claimed=True).total() == 3


def test_a_context_model_is_left_to_other_providers(
    tmp_path: Path, capfd: pytest.CaptureFixture[str]
) -> None:
    (tmp_path / "model.onnx").write_bytes(MODEL)
    options = plugin_options()
    options.add_session_config_entry("ep.context_enable", "1")
    options.log_severity_level = 2
    assert_close(start(tmp_path / "model.onnx", options).run(None, FEEDS), answer(MODEL))
    assert "padless: it takes no nodes" in capfd.readouterr().err


# What docs/onnxruntime.md offers in place of add_initializer and optimized_model_filepath.
OTHER_WEIGHTS = {"w": gaussian(16, 16, 3, 3, seed=2) / 12}


def test_external_initializers_replace_weights() -> None:
    model = onnx.load_from_string(MODEL)
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "absent")
    model.graph.initializer[0].ClearField("raw_data")
    options, value = plugin_options(), ort.OrtValue.ortvalue_from_numpy(OTHER_WEIGHTS["w"])
    options.add_external_initializers(["w"], [value])
    session = start(model.SerializeToString(), options)
    assert_close(session.run(None, FEEDS), answer(make_model(NODES, {"x": SHAPE}, OTHER_WEIGHTS)))
    assert count_nodes(session, claimed=True)["Conv"] == 1


def test_add_initializer_reaches_a_weight_that_is_also_an_input() -> None:
    model = onnx.load_from_string(MODEL)
    shape = numpy_helper.to_array(model.graph.initializer[0]).shape
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, shape))
    options, value = plugin_options(), ort.OrtValue.ortvalue_from_numpy(OTHER_WEIGHTS["w"])
    options.add_initializer("w", value)
    session = start(model.SerializeToString(), options)
    assert_close(session.run(None, FEEDS), answer(make_model(NODES, {"x": SHAPE}, OTHER_WEIGHTS)))


def test_a_model_optimized_without_the_plugin_is_taken(tmp_path: Path) -> None:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    start(MODEL, options)
    session = start(tmp_path / "optimized.onnx", plugin_options())
    assert_close(session.run(None, FEEDS), answer(MODEL))
    assert count_nodes(session, claimed=True).total() == 2


def test_a_session_that_forbids_compiling_is_left_to_other_providers() -> None:
    options = plugin_options()
    options.add_session_config_entry("session.disable_model_compile", "1")
    session = start(MODEL, options)
    assert_close(session.run(None, FEEDS), answer(MODEL))
    assert not count_nodes(session, claimed=True)


def test_a_model_in_the_ort_format_is_taken(
    tmp_path: Path, capfd: pytest.CaptureFixture[str]
) -> None:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    start(MODEL, options)
    options = plugin_options()
    options.log_severity_level = 1
    assert_close(start(tmp_path / "model.ort", options).run(None, FEEDS), answer(MODEL))
    assert "padless: plan" in capfd.readouterr().err


@pytest.mark.parametrize("source, target", [(0, 0), (2, 8192), (0, 8193), (64, 0), (1, 1)])
def test_bound_buffers_may_be_unaligned_and_overlap(source: int, target: int) -> None:
    nodes = [node("Conv", [a, "w"], [b], pads=[1] * 4) for a, b in ("xc", "cy")]
    model = make_model(nodes, {"x": SHAPE}, WEIGHTS)
    session, memory = start(model, plugin_options()), bytearray(16384)
    x, y = (np.ndarray(SHAPE, np.float32, memory, offset) for offset in (source, target))
    x[...] = FEEDS["x"]
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, SHAPE, x.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.float32, SHAPE, y.ctypes.data)
    session.run_with_iobinding(binding)
    assert_close([y], answer(model))


@pytest.mark.parametrize("between", ["Identity", "Atan"], ids=["together", "apart"])
@pytest.mark.parametrize("kind", ["Conv", "ConvTranspose", "bias", "MatMul", "Add"])
def test_a_constant_is_held_once_however_many_nodes_use_it(kind: str, between: str) -> None:
    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    shape = {"MatMul": [768, 768], "Add": [1, 256, 3, 768]}.get(kind, [256, 256, 3, 3])
    nodes, constants = [], {"w": gaussian(*shape) / 48}
    for i in range(50):
        window = {} if kind in ("MatMul", "Add") else {"pads": [1] * 4}
        inputs = [f"t{i}", "w", f"b{i}"] if kind == "bias" else [f"t{i}", "w"]
        constants |= {f"b{i}": gaussian(256, seed=i)} if kind == "bias" else {}
        nodes += [node(kind.replace("bias", "Conv"), inputs, [f"u{i}"], **window)]
        nodes += [node(between, [f"u{i}"], [f"t{i + 1}"])]
    model = make_model(nodes, {"t0": [1, 256, 3, 768]}, constants, ["t50"])
    before, session = resident(), start(model, plugin_options())
    assert resident() - before < 60e6  # Fifty copies would be 118 MB or more.
    assert count_nodes(session, claimed=True).total() >= 50
