"""The helpers of `python -m padless compare`, read from the checkout so that no wheel is needed."""

import runpy
from pathlib import Path

_compare = runpy.run_path(Path(__file__).parents[2] / "src/bindings/python/padless/_compare.py")
PROVIDER = _compare["PROVIDER"]
Feeds = _compare["Feeds"]
count_nodes = _compare["count_nodes"]
open_session = _compare["open_session"]
random_feeds = _compare["random_feeds"]
