#!/usr/bin/env python3
"""Rewrites the table in docs/fields.md from `tshark -G fields`."""
from shark import ROOT, run

PAGE = ROOT / "docs/fields.md"
TYPES = {"FT_NONE": "flag", "FT_FRAMENUM": "frame", "FT_RELATIVE_TIME": "seconds", "FT_DOUBLE": "float"}


def registered():
    """The name, type and description of each of our fields."""
    rows = (line.split("\t") for line in run("tshark", "-G", "fields").stdout.decode().splitlines() if "\terlt" in line)
    return [
        (row[2], TYPES.get(row[3], row[3][3:].lower()), row[7] or row[1])
        for row in rows
        if row[0] == "F" and row[4] in ("erltrace", "erlterm")
    ]


def page():
    rows = [f"| `{name}` | {kind} | {text.replace('<', '&lt;')} |\n" for name, kind, text in sorted(registered())]
    return PAGE.read_text().split("-->\n")[0] + "-->\n\n| Field | Type | Meaning |\n|---|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page())
