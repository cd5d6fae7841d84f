"""Times shardlens beside its peers: `make bench`, or `python -m benches --help`.

recipe.py   what a recipe declares        recipes/    one file for each recipe
rounds.py   interleaves the passes        worker.py   times one contender
report.py   the tables                    photos.py   the input files
arrays.py   .npy input files              memcpy.py   the machine's copying rate
chart.py    the chart                     section.py  what the next four share
scale.py, sampling.py, integrity.py and changing.py are commands of their own.

Outside a contender's `prepare`, only the standard library may be imported: these
modules load in both environments, and must not add to anyone's peak memory.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/performance.md"
