"""Print emotrace's speed beside its peers': `python -m bench [NAME ...]`.

Each module named `time_<NAME>` has `compare()`, which yields `Comparison` lines.
"""

import sys
from importlib import import_module
from pathlib import Path

available = sorted(path.stem[5:] for path in Path(__file__).parent.glob("time_*.py"))
print("| Job | emotrace | Peer | Peer's time | Ratio | Note |\n|---|--:|---|--:|--:|---|")
for name in sys.argv[1:] or available:
    for line in import_module(f"bench.time_{name}").compare():
        print(
            f"| {line.job} | {line.ours:.3g} s | {line.peer_name} | {line.peer:.3g} s "
            f"| {line.peer / line.ours:.1f}x | {line.note} |",
            flush=True,
        )
