"""Embeddings: the cache, the failures, and the real model."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

from caretaker.domain.errors import SetupError
from caretaker.search.threads.embeddings import CachedEmbedder, load_embedder
from caretaker.search.threads.similar import SimilarIndex
from tests.conftest import require
from tests.rigs.earlier_issues import ISSUES, issue, numbers
from tests.rigs.processes import ROOT

# Read before the `env` fixture clears them.
DOWNLOADING = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("HF_", "SSL_CERT_", "XDG_CACHE")) or name.upper().endswith(("_CA_BUNDLE", "_PROXY"))
}


class Topics:
    """An embedder that knows two subjects, and remembers what it was asked."""

    def __init__(self):
        self.asked = []

    def embed(self, texts):
        self.asked += texts
        topics = [0 if "Slow" in text or "Sluggish" in text else 1 if "theme" in text else 2 for text in texts]
        return np.eye(3, dtype=np.float32)[topics]


@pytest.fixture
def extra():
    names = ("onnxruntime", "tokenizers", "huggingface_hub")
    require(all(map(find_spec, names)), "pip install 'caretaker[embeddings]'")


def run(script, *args, **variables):
    """In a new process, because the hub's client reads the environment once, when it is imported."""
    command = [sys.executable, "-c", script, *map(str, args)]
    return subprocess.run(command, env={**os.environ, **variables}, cwd=ROOT, capture_output=True, text=True)


def test_meaning_finds_what_shares_no_word():
    asked = issue(9, "Sluggish launch")
    assert SimilarIndex(ISSUES).rank(asked) == []
    assert numbers(SimilarIndex(ISSUES, Topics()).rank(asked)) == [6]


def test_with_an_embedder_a_copy_still_scores_one_and_later_issues_stay_out():
    index = SimilarIndex(ISSUES, Topics())
    assert index.rank(issue(9, ISSUES[5].title, ISSUES[5].body))[0].score == pytest.approx(1, abs=0.001)
    assert index.rank(issue(4, "Sluggish launch")) == index.rank(issue(9, "")) == index.rank(ISSUES[0]) == []
    assert SimilarIndex([], Topics()).rank(ISSUES[0]) == []


def test_each_text_is_embedded_once_across_runs(tmp_path):
    topics, path = Topics(), tmp_path / "new" / "vectors.sqlite"
    first = CachedEmbedder(topics, path).embed(["Slow", "theme", "Slow"])
    second = CachedEmbedder(topics, path).embed(["theme", "half a pair \ud83d"])
    assert topics.asked == ["Slow", "theme", "half a pair \ud83d"]
    assert (first.argmax(axis=1).tolist(), second.argmax(axis=1).tolist()) == ([0, 1, 0], [1, 2])


def test_threads_share_the_cache(tmp_path, caplog):
    embedder = CachedEmbedder(Topics(), tmp_path / "vectors.sqlite")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda number: embedder.embed([f"Slow {number % 5}", "theme"]), range(20)))
    assert all(answer.argmax(axis=1).tolist() == [0, 1] for answer in answers)
    assert not caplog.text


def test_a_damaged_cache_is_started_again(tmp_path):
    (path := tmp_path / "vectors.sqlite").write_text("not a database " * 20)
    assert CachedEmbedder(Topics(), path).embed(["theme"]).tolist() == [[0, 1, 0]]
    assert path.read_bytes().startswith(b"SQLite")


def test_a_missing_extra_names_the_cure(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(SetupError, match=r"pip install '\.\[embeddings\]'"):
        load_embedder("acme/model", tmp_path)


def test_a_folder_without_a_usable_model_names_the_cure(tmp_path, extra):
    with pytest.raises(SetupError, match=r"Put tokenizer\.json and model\.onnx in it"):
        load_embedder(str(tmp_path), tmp_path)
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("damaged")
    with pytest.raises(SetupError, match="Delete them if they are damaged"):
        load_embedder(str(tmp_path), tmp_path)


def test_a_failed_download_names_the_cure(tmp_path, extra):
    script = "from caretaker.search.threads.embeddings import *; load_embedder('acme/model', Path())"
    ran = run(script, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path))
    assert "SetupError: The embedding model acme/model could not be downloaded" in ran.stderr


REAL = """
import json, sys
from pathlib import Path
from caretaker.search.threads.embeddings import DEFAULT_MODEL
from caretaker.search.threads.embeddings import load_embedder
from caretaker.search.threads.similar import SimilarIndex
from tests.rigs.earlier_issues import AGAIN, ISSUES, issue

index = SimilarIndex(ISSUES, load_embedder(DEFAULT_MODEL, Path(sys.argv[1])))
asked = [AGAIN, ("Startup is sluggish once lots of plug-ins are installed", ""), ("Tabs close in the wrong order", "")]
print(json.dumps([[[m.issue.ref.number, m.strong] for m in index.rank(issue(9, *text))] for text in asked]))
"""


def test_the_real_model_ranks_reworded_issues(tmp_path, extra):
    ran = run(REAL, tmp_path, **DOWNLOADING)
    require("could not be downloaded" not in ran.stderr, "The embedding model needs a way to Hugging Face.")
    assert ran.returncode == 0, ran.stderr
    again, reworded, unrelated = json.loads(ran.stdout)
    assert again[0] == [1, True]
    assert reworded[0][0] == 6
    assert not any(strong for _, strong in [*again[1:], *unrelated])
    assert len(list(tmp_path.glob("*.sqlite"))) == 1
