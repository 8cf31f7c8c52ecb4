"""The page of an explanation."""

import base64
from itertools import groupby
from pathlib import Path
from typing import Any

from pandas.api.types import is_numeric_dtype

from emotrace.explanation.sections import Explanation, Section, cell_text
from emotrace.report.page import write_page

_MOST_ROWS = 100
_DOTS_PER_INCH = 160


def write_explanation(explanation: Explanation, path: Path, title: str = "") -> None:
    """Write the page."""
    parts = [
        {"name": name, "sections": list(map(_section, sections))}
        for name, sections in groupby(explanation, lambda section: section.part)
    ]
    write_page(path, "explanation.html", [], {"title": title or explanation.title, "parts": parts})


def _section(section: Section) -> dict[str, Any]:
    table = section.table if section.listed else section.table.head(0)
    return {
        "topic": section.topic,
        "text": section.text,
        "picture": base64.b64encode(section.png(_DOTS_PER_INCH)).decode(),
        "columns": [(name, is_numeric_dtype(kind)) for name, kind in table.dtypes.items()],
        "rows": [[*map(cell_text, row)] for row in table.head(_MOST_ROWS).itertuples(index=False)],
        "count": len(table),
    }
