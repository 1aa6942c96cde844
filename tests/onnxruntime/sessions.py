"""The helpers of `python -m padless compare`, read from the checkout so that no wheel is needed."""

import runpy
from pathlib import Path

_sessions = runpy.run_path(Path(__file__).parents[2] / "src/bindings/python/padless/_sessions.py")
PROVIDER = _sessions["PROVIDER"]
Feeds = _sessions["Feeds"]
count_nodes = _sessions["count_nodes"]
open_session = _sessions["open_session"]
random_feeds = _sessions["random_feeds"]
