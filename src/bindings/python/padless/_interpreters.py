"""Opening LiteRT's interpreters to be measured, with the delegate or without."""

import re
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate

from padless._contest import Call, Contest, Feeds, Inputs, Ports, footprint_of, log_of


def ports_of(model: str) -> Ports:
    return {
        port["name"]: (port["shape_signature"].tolist(), np.dtype(port["dtype"]))
        for port in Interpreter(model).get_input_details()
    }


def open_interpreter(
    model: str, threads: int, delegate: Path | None, feeds: Feeds, **options: object
) -> Interpreter:
    """It is ready for inputs of the feeds' shapes."""
    delegates = [load_delegate(str(delegate.resolve()), options)] if delegate else []
    interpreter = Interpreter(model, num_threads=threads, experimental_delegates=delegates)
    for port in interpreter.get_input_details():
        interpreter.resize_tensor_input(port["index"], feeds[port["name"]].shape)
    interpreter.allocate_tensors()
    return interpreter


def load(model: str, threads: int, delegate: Path | None, feeds: Feeds, **options: object) -> Call:
    interpreter = open_interpreter(model, threads, delegate, feeds, **options)
    inputs = {port["index"]: feeds[port["name"]] for port in interpreter.get_input_details()}
    outputs = [port["index"] for port in interpreter.get_output_details()]

    def run() -> list[Any]:
        for index, value in inputs.items():
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def contest(model: str, library: Path, threads: int, claim: str, inputs: Inputs) -> Contest:
    feeds = inputs.feeds(ports_of(model))
    plain, ours = (
        partial(load, model, threads, path, feeds, claim=claim) for path in (None, library)
    )
    log = log_of(partial(ours, log=1))
    return Contest(
        "LiteRT alone",
        runs=[plain(), ours()],
        footprints=[footprint_of(plain), footprint_of(ours)],
        claimed=Counter(" ".join(re.findall("padless: takes (.*)", log)).split()),
        left=Counter(re.findall(r"padless: leaves (\w+)", log)),
        log=log,
        profiled=partial(ours, profile=1),
    )
