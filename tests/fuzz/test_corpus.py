import lzma
import subprocess

import pytest

from shark import ROOT, SANITIZED_BUILD


@pytest.mark.parametrize(
    "target", [path.stem.removeprefix("fuzz_") for path in sorted((ROOT / "tests/fuzz").glob("fuzz_*.c"))]
)
def test_the_corpus_replays_under_sanitizers(write, target):
    corpus = write(lzma.decompress((ROOT / f"tests/fuzz/corpus/{target}.xz").read_bytes()))
    replayed = subprocess.check_output([SANITIZED_BUILD / f"tests/fuzz_{target}", corpus])
    assert int(replayed) > 20
