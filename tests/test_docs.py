"""The code in the manual runs."""

import re
from pathlib import Path

import pytest

import labkit as lk
from tests.likelihood.r.cases import CASES

ROOT = Path(__file__).parent.parent


def run_examples(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    names = {}
    exec("\n".join(blocks), names)
    return text, names


def test_the_readme_prints_what_it_shows(capsys):
    text, _ = run_examples("README.md")
    assert f"```text\n{capsys.readouterr().out}```" in text
    assert f"Another {sum(map(len, CASES.values()))} cases agree with R" in text


def test_the_page_on_models():
    _, names = run_examples("docs/models.md")
    assert names["both"].terms == ["SVL", "Region"]


@pytest.fixture
def folder_with_a_file(tmp_path, monkeypatch):
    lk.datasets.snakes().to_csv(tmp_path / "mine.csv", index=False)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("folder_with_a_file")
def test_every_phrase_in_the_phrasebook():
    text, names = run_examples("docs/r-phrasebook.md")
    exec("\n".join(re.search(r"With `(.*)` and `(.*)`:", text).groups()), names)
    python_cells = re.findall(r"^\|.*\| (`.*) \|$", text, re.MULTILINE)
    phrases = re.findall(r"`(.*?)`", " ".join(python_cells))
    assert len(phrases) > 50
    for phrase in phrases:
        assert eval(phrase, names) is not None, phrase
