# SPDX-License-Identifier: GPL-2.0-only
"""Where things are. "make test" names the build directory in TRACEDEC_BUILD."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TRACEDEC_BUILD", "build")
TRACEDEC = BUILD / "tracedec"
RACE_CHECKED = BUILD / "thread"  # the build with ThreadSanitizer
WORKLOADS = ROOT / "tests" / "workloads"
CACHE = Path(os.environ.get("TRACEDEC_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracedec")
