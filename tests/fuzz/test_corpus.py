import lzma
import subprocess

import pytest

from shark import BUILD, ROOT


@pytest.mark.parametrize(
    "target", [path.stem.removeprefix("fuzz_") for path in sorted((ROOT / "tests/fuzz").glob("fuzz_*.c"))]
)
def test_the_corpus_replays_under_sanitizers(write, target):
    corpus = write(lzma.decompress((ROOT / f"tests/fuzz/corpus/{target}.xz").read_bytes()))
    assert int(subprocess.run([BUILD / f"tests/fuzz_{target}", corpus], stdout=subprocess.PIPE, check=True).stdout) > 20
