"""Times shardlens beside its peers: `make bench`, or `python -m benches --help`.

recipe.py   what a recipe declares        recipes/    one file for each recipe
rounds.py   interleaves the passes        worker.py   times one contender
report.py   the tables                    photos.py   the input files
arrays.py   .npy input files              memcpy.py   the machine's copying rate
scale.py    a command of its own: very many samples and files

Outside a contender's `prepare`, only the standard library may be imported: these
modules load in both environments, and must not add to anyone's peak memory.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/performance.md"
