#!/usr/bin/env python3
"""Times whole ONNX models in ONNX Runtime with and without the padless plugin, and in OpenVINO.

Each MODEL.onnx has its inputs beside it in MODEL.npz, as onnx_zoo.py writes them. The sides take
turns, and a ratio is the median over the rounds of the other side's time over padless's.
"""

import argparse
import contextlib
import csv
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO is then silent.
sys.path.append(str(Path(__file__).parents[1] / "src/bindings/python"))
import numpy as np
import onnxruntime as ort
from turns import in_turns

from padless._sessions import PROVIDER, footprint


def open_session(model: Path, args: argparse.Namespace, padless: bool) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = args.threads
    # Or its idle threads take the next side's core.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if padless:
        options.add_provider_for_devices(
            [d for d in ort.get_ep_devices() if d.ep_name == PROVIDER],
            {"precision": args.precision},
        )
    session = ort.InferenceSession(model, options)
    session.disable_fallback()
    return session


def open_openvino(
    model: Path, args: argparse.Namespace, feed: dict[str, Any]
) -> Callable[[], object]:
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: list(value.shape) for name, value in feed.items()})
    settings = {
        "INFERENCE_NUM_THREADS": args.threads,
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    if args.precision == "f32":  # Its default is bfloat16 wherever the CPU has that.
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    request.infer(feed)
    return lambda: request.infer(share_outputs=True)


def race(model: Path, args: argparse.Namespace) -> dict[str, object]:
    feed = dict(np.load(model.with_suffix(".npz")))
    alone, both = (
        footprint(str(model), args.threads, path, "auto", feed) for path in (None, args.plugin)
    )
    plain, ours = (open_session(model, args, on) for on in (False, True))
    difference = max(
        float(np.abs(got.astype(float) - want).max() / max(np.abs(want).max(), 1e-30))
        if got.shape == want.shape
        else np.inf  # In bfloat16, a model that predicts its output's length may predict another.
        for got, want in zip(ours.run(None, feed), plain.run(None, feed), strict=True)
    )
    sides: dict[str, Callable[[], object]] = {
        "padless": lambda: ours.run(None, feed),
        "onnxruntime": lambda: plain.run(None, feed),
    }
    if args.openvino:
        # It cannot run every model; the column then stays empty.
        with contextlib.suppress(RuntimeError):
            sides["openvino"] = open_openvino(model, args, feed)
    seconds, ratios = in_turns(sides, args.seconds, pause=0.002 * (args.threads > 1))
    return {
        "model": model.stem,
        "padless_ms": round(1e3 * seconds, 3),
        **{
            name: round(ratios[name], 2) if name in ratios else ""
            for name in ("onnxruntime", "openvino")
        },
        "difference": f"{difference:.0e}",
        "plain_load_ms": round(alone.loading_ms),
        "padless_load_ms": round(both.loading_ms),
        "plain_mb": round(alone.peak_megabytes),
        "padless_mb": round(both.peak_megabytes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path, help="libpadless_onnxruntime.so")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=4, help="for each model")
    parser.add_argument("--openvino", action="store_true")
    parser.add_argument(
        "--precision",
        choices=["f32", "bf16"],
        default="f32",
        help="bf16 also leaves OpenVINO at its default",
    )
    args = parser.parse_args()
    ort.set_default_logger_severity(3)
    ort.register_execution_provider_library(PROVIDER, str(args.plugin.resolve()))
    table = csv.writer(sys.stdout, lineterminator="\n")
    for index, model in enumerate(args.models):
        row = race(model, args)
        table.writerows([row, row.values()] if index == 0 else [row.values()])
        sys.stdout.flush()


if __name__ == "__main__":
    main()
