"""The helpers of `python -m padless compare`, read from the checkout so that no wheel is needed."""

import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "src/bindings/python"))
_sessions = importlib.import_module("padless._sessions")
PROVIDER = _sessions.PROVIDER
Feeds = _sessions.Feeds
count_nodes = _sessions.count_nodes
open_session = _sessions.open_session
random_feeds = _sessions.random_feeds
