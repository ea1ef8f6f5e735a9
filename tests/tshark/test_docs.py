"""The documentation against the product."""
import re

import pytest

import field_table
from capturing import running_node
from recording import record
from shark import ROOT, SAMPLES, erltrace, matching, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


def sessions():
    """The console blocks that start from the samples."""
    for page in PAGES:
        for number, block in enumerate(re.findall(r"```console\n(.*?)```", page.read_text(), re.S)):
            if "samples/" in block.splitlines()[0]:
                yield pytest.param(block, id=f"{page.stem}-{number}")


def shows(shown, printed):
    """A line that is just … stands for any lines."""
    pattern = "".join("(?:.*\n)*" if line == "…" else re.escape(line) + " *\n" for line in shown.splitlines())
    return re.fullmatch(pattern, printed)


@pytest.mark.parametrize("block", list(sessions()))
def test_the_manual_shows_real_output(block, tmp_path):
    (tmp_path / "samples").symlink_to(SAMPLES)
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.M):
        printed = run("bash", "-c", f"{command}; true", cwd=tmp_path).stdout.decode()
        assert shows(shown, printed), printed


@pytest.mark.long
def test_the_manual_shows_a_real_recording(tmp_path):
    command, *shown = re.search(r"```console\n\$ (.*?)```", (ROOT / "docs/recording.md").read_text(), re.S)[
        1
    ].splitlines()
    with running_node(tmp_path, name="shop@localhost") as node:
        node("spawn(fun Again() -> worker ! {burst, 10, x}, timer:sleep(20), Again() end)")
        printed = record(*command.split()[2:], "--cookie-file", "cookie", cwd=tmp_path, env=node.env).stderr
    # The manual shows a release on which dictionaries are read.
    printed = re.sub(r".*before OTP 26\.2.*\n", "", printed)
    assert re.sub(r"[\d.]+\s(?=kB|records)", "", printed) == re.sub(
        r"[\d.]+\s(?=kB|records)", "", "\n".join(shown) + "\n"
    )


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ], page.name


def test_the_manual_page_has_every_command_and_option():
    page = (ROOT / "docs/erltrace.1").read_text().replace("\\-", "-")
    for command in re.findall(r"^  (\w+) ", erltrace("--help").stdout.decode(), re.M):
        options = set(re.findall(r"--[a-z\d-]+", erltrace(command, "--help").stdout.decode())) - {"--help"}
        assert f".SS {command}\n" in page and [option for option in options if option not in page] == []
