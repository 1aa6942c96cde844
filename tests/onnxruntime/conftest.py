import os
from pathlib import Path

import onnxruntime as ort
import pytest
from sessions import PROVIDER


@pytest.fixture(scope="session", autouse=True)
def plugin() -> Path:
    built = Path(__file__).parents[2] / "build/release/libpadless_onnxruntime.so"
    path = Path(os.environ.get("PADLESS_PLUGIN", built)).resolve()
    ort.set_default_logger_severity(4)  # Some tests make models fail on purpose.
    ort.register_execution_provider_library(PROVIDER, str(path))
    return path
