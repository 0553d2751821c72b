"""A small sentence embedding model, run on the CPU by ONNX Runtime."""

import asyncio
import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from helpkin.adapters.background import in_daemon_thread
from helpkin.core.knowledge.vectors import Floats
from helpkin.core.ports.errors import UnavailableError

_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_MOST_TOKENS = 256


class OnnxEmbedder:
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        # Official builds report usage to Microsoft unless this is set before they load.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        with weights.open("rb") as file:
            self.name = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        self._truncation = Truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        # The caller's thread does the work, so no pool spins while idle. A memory plan per length would add up.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        # The router and then search ask for the same message.
        self._vector = lru_cache(8)(self._embed)

    def embed(self, texts: Sequence[str]) -> Floats:
        # One at a time: int8 scales are chosen per batch, so a text's vector would depend on its neighbours.
        return np.array([self._vector(text) for text in texts], np.float32)

    def _embed(self, text: str) -> Floats:
        whole = text.encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(whole, padding=None, truncation=self._truncation).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean: Floats = tokens.mean(axis=0)
        return mean / np.linalg.norm(mean)


# `helpkin test` makes a desk for each scenario.
_embedder = lru_cache(1)(OnnxEmbedder)


async def load_embedder(model: str, home: Path | None = None) -> OnnxEmbedder:
    """Load a model from a folder (relative to `home`) or Hugging Face. Raise `UnavailableError` with the cause."""
    try:
        # A download may hang for minutes, and must not keep the process from exiting.
        files = await in_daemon_thread(lambda: _files(model, home or Path()))
        return await asyncio.to_thread(_embedder, *files)
    except Exception as error:  # The hub, the tokenizer and the runtime share no narrower class.
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise UnavailableError(f"The embedding model {model} could not be loaded: {cause}") from error


def _files(model: str, home: Path) -> list[Path]:
    folder = home / Path(model).expanduser()
    if folder.is_dir() or model.startswith((".", "~")) or Path(model).is_absolute():
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise FileNotFoundError(f"{folder} has no {' and no '.join(missing)}.")
        return [folder / name for name in _FILES]

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError

    # The cache first, so that only the very first start needs the network.
    cached = {name: try_to_load_from_cache(model, name) for name in _FILES}
    try:
        return [Path(path if isinstance(path, str) else hf_hub_download(model, name)) for name, path in cached.items()]
    except LocalEntryNotFoundError as error:
        raise ConnectionError("it is not in the cache, and Hugging Face cannot be reached.") from error
