"""The documentation against the product, and the promise about saved files."""
import re

import pytest

import field_table
from shark import DATA, ROOT, SAMPLES, dissect, matching

RECIPES = re.findall(r"^\|.*\| `(.*)` \| (\w+) \|([-\d ]*)\|$", (ROOT / "docs/filters.md").read_text(), re.M)


def test_the_field_reference_is_current():
    assert field_table.PAGE.read_text() == field_table.page(), "run tests/tools/field_table.py"


def test_no_two_fields_share_a_name():
    names = [name for name, _, _ in field_table.registered()]
    assert len(names) == len(set(names)) > 100


def test_every_row_of_the_cookbook_is_a_recipe():
    assert len(RECIPES) == (ROOT / "docs/filters.md").read_text().count("\n| ") - 1


@pytest.mark.parametrize("display_filter, sample, frames", RECIPES)
def test_cookbook(display_filter, sample, frames):
    spans = [[int(end) for end in span.split("-")] for span in frames.split()]
    assert matching(SAMPLES / f"{sample}.trace", display_filter.replace("\\|", "|"), "-2") == [
        number for span in spans for number in range(span[0], span[-1] + 1)
    ]


def test_a_capture_saved_by_the_first_release_opens_whole():
    """It was saved from a send, seven bytes of garbage, a drop, a receive and a cut exit."""
    frames = dissect(
        DATA / "formats/frames-1.pcapng", "message", "damaged", "dropped", "truncated", "_ws.expert.message"
    )
    assert [frames[1]["message"], frames[3]["dropped"], frames[4]["message"]] == [["{hi,1}"], ["3"], ["{hi,1}"]]
    assert frames[2]["damaged"] and frames[2].one("_ws.expert.message").startswith("7 bytes") and frames[5]["truncated"]
