"""The documentation against the product."""
import re

import pytest

import field_table
from shark import ROOT, SAMPLES, erltrace, matching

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


@pytest.mark.parametrize(
    "command, output",
    re.findall(r"```console\n\$ erltrace (.*?)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S),
)
def test_the_tutorial_shows_real_output(command, output):
    assert erltrace(*command.split(), cwd=ROOT, status=int(command.startswith("check"))).stdout.decode() == output


def test_the_manual_page_has_every_command_and_option():
    page = (ROOT / "docs/erltrace.1").read_text().replace("\\-", "-")
    for command in re.findall(r"^  (\w+) ", erltrace("--help").stdout.decode(), re.M):
        options = set(re.findall(r"--[a-z\d-]+", erltrace(command, "--help").stdout.decode())) - {"--help"}
        assert f".SS {command}\n" in page and [option for option in options if option not in page] == []
