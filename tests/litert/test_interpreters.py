"""What a host may do with the delegate, and what the delegate leaves to it."""

import itertools
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from models import (
    LIBRARY,
    Model,
    assert_close,
    choice,
    compare,
    delegate,
    options_of,
    reference,
    run,
    with_delegate,
)
from nodes import foreign, sparse


def conv(m, x, weights=None, version=1):
    channels = m.shape_of(x)[3]
    if weights is None:
        weights = m.constant(m.values([channels, 3, 3, channels], spread=0.1))
    options = options_of("Conv2D", strideH=1, strideW=1)
    bias = m.constant(m.values([channels], np.float32))
    return m.node("CONV_2D", [x, weights, bias], options, version=version)


def network(m):
    x = m.input(1, 24, 24, 16)
    y = m.node("PRELU", [conv(m, x), m.constant(m.values([16]))])
    return m.finish(m.node("ADD", [conv(m, foreign(m, y)), x], options_of("Add")))


def test_inputs_may_be_resized_at_any_time():
    m = Model()
    content = network(m)
    ours, plain = with_delegate(content), reference(content)
    for shape in [(1, 24, 24, 16), (3, 5, 40, 16), (1, 1, 1, 16), (1, 24, 24, 16)]:
        feeds = [m.values(shape)]
        assert_close(run(ours, feeds), run(plain, feeds))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked to release pages")
def test_packed_weights_leave_the_file_out_of_memory(tmp_path):
    m = Model()
    content = m.finish(conv(m, conv(m, m.input(1, 4, 4, 256))))
    path = tmp_path / "large.tflite"
    path.write_bytes(content)
    feeds = m.feeds()
    # The second has the weights in memory of its own, which must stay as it is.
    interpreters = [Interpreter(str(path), None, [delegate()]), with_delegate(content)]
    results = [run(interpreter, feeds) for interpreter in interpreters]
    assert content == path.read_bytes()
    for result in results:
        assert_close(result, run(reference(content), feeds))
    maps = Path("/proc/self/smaps").read_text()
    (kilobytes,) = re.findall(r"large\.tflite\n(?:.*\n)*?Rss: *(\d+)", maps)
    assert 1024 * int(kilobytes) < len(content) / 10


def test_even_the_rank_may_change():
    m = Model()
    content = m.finish(m.node("TANH", [m.input(4, 4)]))
    ours = with_delegate(content)
    for shape in [(4, 4), (2, 3, 5), (7,)]:
        feeds = [m.values(shape)]
        assert_close(run(ours, feeds), [np.tanh(feeds[0])])


def test_a_size_that_does_not_fit_is_an_error_that_passes():
    m = Model()
    content = network(m)
    ours = with_delegate(content)
    feeds = m.feeds()
    for _ in range(2):
        with pytest.raises(RuntimeError, match="padless.*5 channels"):
            run(ours, [m.values((1, 8, 8, 5))])
        assert_close(run(ours, feeds), run(reference(content), feeds))


def test_a_partition_may_follow_a_node_whose_size_depends_on_data():
    m = Model()
    x, size = m.input(1, 6, 6, 16), m.tensor([2], np.int32)
    m.graph.inputs.append(size)
    resized = m.tensor([1, 1, 1, 16])
    m.add("RESIZE_BILINEAR", [x, size], [resized], options_of("ResizeBilinear"))
    content = m.finish(conv(m, resized))
    ours, plain = with_delegate(content), reference(content)
    assert choice(content)[0] == [["CONV_2D"]]
    for sizes in ([9, 4], [3, 11]):
        feeds = [m.values(m.shape_of(x)), np.array(sizes, np.int32)]
        assert_close(run(ours, feeds), run(plain, feeds))


def test_each_signature_has_its_own_partitions():
    m = Model()
    network(m)
    m.start_subgraph()
    content = m.finish(conv(m, m.input(1, 9, 9, 8)))
    assert len(choice(content)[0]) == 3
    ours, plain = with_delegate(content), reference(content)
    for name, shape in [("s1", (1, 9, 9, 8)), ("s0", (1, 7, 7, 16)), ("s1", (2, 5, 5, 8))]:
        x = m.values(shape)
        assert_close(*([side.get_signature_runner(name)(x0=x)["y0"]] for side in (ours, plain)))


def test_interpreters_share_a_delegate_across_threads():
    shared = delegate(threads=2)

    def work(seed):
        m = Model(seed)
        content, feeds = network(m), m.feeds()
        ours = Interpreter(model_content=content, experimental_delegates=[shared])
        expected = run(reference(content), feeds)
        for _ in range(30):
            assert_close(run(ours, feeds), expected)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.parametrize("order", ["".join(x) for x in itertools.permutations("abd")])
def test_any_order_of_destruction(order, tmp_path):
    (tmp_path / "model.tflite").write_bytes(network(Model()))
    code = f"""if True:
        from ai_edge_litert.interpreter import Interpreter, load_delegate
        d = load_delegate({LIBRARY!r}, dict(threads=2, claim="all"))
        live = dict(d=d) | {{k: Interpreter("model.tflite", None, [d]) for k in "ab"}}
        for key in {order!r}:
            live.pop(key).__del__()
            for other in live.keys() - "d":
                live[other].allocate_tensors()
                live[other].invoke()
    """
    environment = os.environ | {"MALLOC_PERTURB_": "165"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)


def test_weights_that_both_sides_read_reach_both():
    m = Model()
    halves, weights = sparse(m, m.values([8, 3, 3, 8], np.float16), 2), m.tensor([8, 3, 3, 8])
    m.add("DEQUANTIZE", [halves], [weights], version=3)
    first = conv(m, m.input(1, 9, 9, 8), weights)
    content = m.finish(conv(m, foreign(m, first), weights), foreign(m, weights), weights)
    assert compare(content, m.feeds())[0] == [["CONV_2D"], ["CONV_2D"]]


def test_damaged_sparse_weights_are_left():
    m = Model()
    content = m.finish(conv(m, m.input(1, 9, 9, 8), sparse(m, m.values([8, 3, 3, 8]), 1)))
    assert not choice(content)[1]
    tensor = next(tensor for tensor in m.graph.tensors if tensor.sparsity)
    tensor.sparsity.dimMetadata[3].arrayIndices.values[-1] = 1000
    assert choice(m.content())[1] == {"CONV_2D": "its sparse weights are damaged"}


def test_what_it_does_not_know_is_left():
    def reason(make, dtype=np.float32):
        m = Model(dtype=dtype)
        content = m.finish(make(m, m.input(1, 8, 8, 8)))
        return " ".join(compare(content, m.feeds())[1].values())

    def hybrid(m, x):
        return conv(m, x, m.constant(m.values([8, 1, 1, 8], np.int8), ([0.01], [0])), version=2)

    def enlarge(m, x):
        return m.node("RESIZE_BILINEAR", [x, m.ints([16, 90])], options_of("ResizeBilinear"))

    def backward(m, x):
        bounds = map(m.ints, ([0, 7, 0, 0], [1, 0, 8, 8], [1, -1, 1, 1]))
        return m.node("STRIDED_SLICE", [x, *bounds], options_of("StridedSlice"))

    across = options_of("Concatenation", axis=1)
    assert "no such operator" in reason(foreign)
    assert "must be constant" in reason(
        lambda m, x: m.node("FULLY_CONNECTED", [x, m.input(8, 8), -1], options_of("FullyConnected"))
    )
    assert "rounds its step" in reason(enlarge, np.int8)
    assert "backward" in reason(backward)
    assert "other types" in reason(lambda m, x: m.node("MAXIMUM", [x, x]), np.int8)
    assert "its types" in reason(lambda m, x: m.node("CONCATENATION", [x, x], across), np.int16)
    m = Model()
    assert "differ in type" in choice(m.finish(hybrid(m, m.input(1, 8, 8, 8))))[1]["CONV_2D"]


def test_only_a_partition_that_should_gain_is_taken():
    m = Model()
    content = m.finish(m.node("RELU", [m.input(1, 50, 50, 8)]))
    assert "would not repay" in choice(content, claim="auto")[1]["RELU"]
    assert len(choice(network(Model()), claim="auto")[0]) == 2


@pytest.mark.parametrize(
    ("option", "value"), [("thread", 2), ("threads", -1), ("claim", "most"), ("log", "yes")]
)
def test_a_wrong_option_is_named(option, value):
    with pytest.raises(ValueError, match=f"padless: .*{option}"):
        delegate(**{option: value})
