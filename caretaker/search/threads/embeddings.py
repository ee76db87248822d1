"""Turn text into vectors with a small ONNX model, which needs the `embeddings` extra."""

import hashlib
import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from caretaker.disk.files import make_private_folder
from caretaker.domain.errors import SetupError, describe

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
"""The ONNX export of sentence-transformers/all-MiniLM-L6-v2."""

# The 8-bit graph comes first because it is a quarter of the download.
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MAX_TOKENS = 192
_MAX_CHARACTERS = 3_000
_SAVED_TOGETHER = 100
_KEPT_VECTORS = 100_000


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each text."""


def load_embedder(model: str, cache_dir: Path) -> Embedder:
    """Load a model from a local folder, or by its name on Hugging Face. Its vectors are kept in `cache_dir`."""
    is_folder = model.startswith((".", "~")) or Path(model).is_absolute() or Path(model).is_dir()
    try:
        graph, tokenizer = _find(Path(model).expanduser()) if is_folder else _download(model)
        encoder = OnnxEncoder(graph, tokenizer)
    except ImportError as error:
        raise SetupError(
            f"Embeddings need an extra ({error}). Install it with `pip install '.[embeddings]'` in Caretaker's folder."
        ) from None
    return CachedEmbedder(encoder, cache_dir / f"{_fingerprint(graph, tokenizer)}.sqlite")


class OnnxEncoder:
    """Embeds a text as the mean of the model's token vectors. Safe to share between threads."""

    def __init__(self, graph: Path, tokenizer: Path) -> None:
        from onnxruntime import InferenceSession, SessionOptions
        from tokenizers import Tokenizer, Truncation

        options = SessionOptions()
        # One short text gains little from more threads, and they spin while they wait.
        options.intra_op_num_threads = 1
        try:
            editable = Tokenizer.from_file(tokenizer)
            editable.padding, editable.truncation = None, Truncation(_MAX_TOKENS)
            self._tokenizer = editable.compile()
            self._session = InferenceSession(graph, options, providers=["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self._width = len(self._encode("a trial"))
        except Exception as error:  # onnxruntime's errors have no narrower base.
            raise SetupError(
                f"{graph} and its tokenizer cannot be used ({describe(error)[:200]}). "
                f"Delete them if they are damaged, or name a sentence-embedding model such as {DEFAULT_MODEL}."
            ) from None

    def embed(self, texts: Sequence[str]) -> Vectors:
        # One at a time: an 8-bit graph scales by its whole batch, so a vector would depend on its neighbours.
        return np.array([self._encode(text) for text in texts], np.float32).reshape(len(texts), self._width)

    def _encode(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text[:_MAX_CHARACTERS].encode(errors="replace").decode()).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector: Vectors = self._session.run(None, {name: known[name] for name in self._inputs})[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)


class CachedEmbedder:
    """Embeds each text once. Threads and processes may share the file, and a damaged one is started again."""

    def __init__(self, embedder: Embedder, path: Path) -> None:
        self._embedder = embedder
        self._path = path

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return self._embedder.embed(texts)
        keys = [hashlib.sha256(text.encode(errors="replace")).digest()[:16] for text in texts]
        known = self._exchange(wanted=keys)
        missing = list({key: text for key, text in zip(keys, texts, strict=True) if key not in known}.items())
        if len(missing) > _SAVED_TOGETHER:
            log.info("Embedding %d issues. This is done once.", len(missing))
        for start in range(0, len(missing), _SAVED_TOGETHER):
            some = dict(missing[start : start + _SAVED_TOGETHER])
            vectors = self._embedder.embed(list(some.values())).astype("<f2")
            fresh = {key: vector.tobytes() for key, vector in zip(some, vectors, strict=True)}
            self._exchange(saved=list(fresh.items()))
            known.update(fresh)
        return np.array([np.frombuffer(known[key], "<f2") for key in keys], np.float32)

    def _exchange(self, wanted: Sequence[bytes] = (), saved: Sequence[tuple[bytes, bytes]] = ()) -> dict[bytes, bytes]:
        try:
            make_private_folder(self._path.parent)
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", saved)
                if saved:
                    oldest = "rowid <= (SELECT max(rowid) FROM vectors) - ?"
                    database.execute(f"DELETE FROM vectors WHERE {oldest}", [_KEPT_VECTORS])
                query = "SELECT key, vector FROM vectors WHERE key = ?"
                return dict(row for key in wanted for row in database.execute(query, [key]))
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with suppress(OSError):
                    self._path.unlink()
                    return {}
            log.warning("Vectors cannot be kept in %s (%s). Check its folder and its disk.", self._path, error)
            return {}


def _find(folder: Path) -> tuple[Path, Path]:
    graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
    if graph is None or not (folder / _TOKENIZER).is_file():
        raise SetupError(f"{folder} holds no embedding model. Put {_TOKENIZER} and model.onnx in it.")
    return graph, folder / _TOKENIZER


def _download(model: str) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download

    failure: Exception | None = None
    # A copy on disk is used without asking the hub, so that a triage never waits for it.
    for on_disk in (True, False):
        for name in _GRAPHS:
            try:
                graph, tokenizer = (hf_hub_download(model, f, local_files_only=on_disk) for f in (name, _TOKENIZER))
                return Path(graph), Path(tokenizer)
            except Exception as error:  # The hub passes on its HTTP client's errors beside its own.
                failure = error
    raise SetupError(
        f"The embedding model {model} could not be downloaded ({type(failure).__name__}). Check the network and that "
        f"it has ONNX weights, as {DEFAULT_MODEL} does, or name a folder that holds {_TOKENIZER} and model.onnx."
    ) from failure


def _fingerprint(*paths: Path) -> str:
    """A digest of the model, since other weights under the same name must not be given the old vectors."""
    whole = hashlib.sha256(f"{_MAX_TOKENS} {_MAX_CHARACTERS}".encode())
    for path in paths:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:20]
