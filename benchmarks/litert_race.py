#!/usr/bin/env python3
"""Times MediaPipe's models in LiteRT, with the padless delegate and with XNNPACK, its default.

The models come from MediaPipe's wheel, and are kept in the folder. NAME_int8 is NAME as
ai-edge-quantizer makes it. A ratio is XNNPACK's time over padless's.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "src/bindings/python"))
import numpy as np
from turns import in_turns

from padless._contest import Feeds, footprint_of
from padless._interpreters import load, open_interpreter, ports_of

MODELS = [
    "face_detection_short_range",
    "face_detection_full_range_sparse",
    "face_landmark",
    "iris_landmark",
    "palm_detection_full",
    "palm_detection_lite",
    "hand_landmark_full",
    "hand_landmark_lite",
    "hand_recrop",
    "pose_detection",
    "pose_landmark_full",
]
QUANTIZED = [
    "face_detection_short_range",
    "face_landmark",
    "iris_landmark",
    "palm_detection_full",
    "hand_landmark_full",
    "pose_landmark_full",
]


def feeds_for(model: Path) -> Feeds:
    generator = np.random.default_rng(0)
    return {
        name: (generator.random(shape) * (1 if dtype.kind == "f" else 127)).astype(dtype)
        for name, (shape, dtype) in ports_of(str(model)).items()
    }


def quantize(source: Path, target: Path) -> None:
    """The quantizer takes only float32 weights, new operator codes, and models with a signature."""
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.tools import flatbuffer_utils
    from ai_edge_quantizer import quantizer, recipe

    model = flatbuffer_utils.read_model_from_bytearray(bytearray(source.read_bytes()))
    graph = model.subgraphs[0]
    for code in model.operatorCodes:
        code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)
    for node in list(graph.operators):
        if model.operatorCodes[node.opcodeIndex].builtinCode == schema.BuiltinOperator.DEQUANTIZE:
            halves, floats = graph.tensors[node.inputs[0]], graph.tensors[node.outputs[0]]
            widened = np.frombuffer(model.buffers[halves.buffer].data, np.float16).astype(
                np.float32
            )
            floats.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT(widened.view(np.uint8)))
            graph.operators.remove(node)
    inputs, outputs = (
        [schema.TensorMapT(graph.tensors[index].name, index) for index in edge]
        for edge in (graph.inputs, graph.outputs)
    )
    model.signatureDefs = [schema.SignatureDefT(inputs, outputs, b"main")]
    tool = quantizer.Quantizer(flatbuffer_utils.convert_object_to_bytearray(model))
    tool.load_quantization_recipe(recipe.static_wi8_ai8())
    target.write_bytes(tool.quantize(tool.calibrate({"main": [feeds_for(source)]})).quantized_model)


def fetch(folder: Path, name: str) -> Path:
    model = folder / f"{name}.tflite"
    if model.exists():
        return model
    if name.endswith("_int8"):
        with contextlib.redirect_stdout(sys.stderr):
            quantize(fetch(folder, name.removesuffix("_int8")), model)
        return model
    if not any(folder.glob("mediapipe*.whl")):
        download = [
            "pip",
            "download",
            "-q",
            "--no-deps",
            "--only-binary=:all:",
            "--python-version=3.11",
        ]
        subprocess.check_call([sys.executable, "-m", *download, "-d", folder, "mediapipe==0.10.14"])
    with zipfile.ZipFile(next(folder.glob("mediapipe*.whl"))) as wheel:
        members = {Path(member).name: member for member in wheel.namelist()}
        if model.name not in members:
            sys.exit(f"{model.name} is neither in {folder} nor in MediaPipe's wheel")
        model.write_bytes(wheel.read(members[model.name]))
    return model


def race(model: Path, args: argparse.Namespace) -> float:
    feeds = feeds_for(model)
    sides = {"padless": args.delegate, "xnnpack": None}
    ours, peer = (partial(load, str(model), args.threads, path, feeds) for path in sides.values())
    difference = max(
        np.abs(got - want.astype(float)).max() / np.abs(want.astype(float)).max(initial=1e-30)
        for got, want in zip(ours()(), peer()(), strict=True)
    )
    runs = {}
    for name, delegate in sides.items():
        interpreter = open_interpreter(str(model), args.threads, delegate, feeds)
        for port in interpreter.get_input_details():
            interpreter.set_tensor(port["index"], feeds[port["name"]])
        runs[name] = interpreter.invoke
    seconds, ratios = in_turns(runs, args.seconds, pause=0.02 * (args.threads > 1))
    sizes = ",".join(f"{footprint_of(side).peak_megabytes:.1f}" for side in (ours, peer))
    print(f"{model.stem},{1e3 * seconds:.3f},{ratios['xnnpack']:.2f},{difference:.0e},{sizes}")
    return ratios["xnnpack"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("delegate", type=Path, help="libpadless_litert.so")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3, help="for each model")
    args = parser.parse_intermixed_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    print("model,padless_ms,xnnpack,difference,padless_mb,xnnpack_mb")
    for names in [args.names] if args.names else [MODELS, [f"{x}_int8" for x in QUANTIZED]]:
        ratios = [race(fetch(args.folder, name), args) for name in names]
        print(f"geometric mean,,{statistics.geometric_mean(ratios):.2f},,,", flush=True)


if __name__ == "__main__":
    main()
