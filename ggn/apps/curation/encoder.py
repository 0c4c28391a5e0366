"""A pretrained sentence encoder in ONNX, from a directory or from the Hugging Face hub."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ggn.apps.curation.array_cache import load_or_compute_arrays
from ggn.apps.curation.settings import DEFAULT_ENCODER
from ggn.core.errors import GgnError

_PACKAGES = "onnxruntime", "tokenizers", "huggingface_hub"
_TOKENIZER, _TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
_NETWORKS = "onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"  # the fastest first
# For a model name that the docs give, the hub repository and file with the same weights in ONNX.
_ONNX_EXPORTS = {"sentence-transformers/all-MiniLM-L6-v2": (DEFAULT_ENCODER, ("onnx/model.onnx",))}
_DEFAULT_MAX_TOKENS = 512  # BERT's, for a model that declares no limit
_UNSET_MAX_TOKENS = 10**9  # transformers writes 1e30 for "no limit"


class SentenceEncoder:
    """A text's vector is the mean of its tokens' vectors, normalized to unit length."""

    def __init__(self, source: str, may_download: bool = True) -> None:
        if not all(map(find_spec, _PACKAGES)):
            raise GgnError(
                f"a sentence encoder needs `pip install {' '.join(_PACKAGES)}`, on Python 3.14: "
                "onnxruntime has no build for 3.15"
            )
        self.source = str(Path(source).resolve()) if Path(source).is_dir() else source
        self._tokenizer, self._network, self._config = _find_model_files(source, may_download)

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self._tokenizer.read_bytes() + self._network.read_bytes()).hexdigest()

    @cached_property
    def max_tokens(self) -> int:
        config = json.loads(self._config.read_bytes()) if self._config else {}
        limit = config.get("model_max_length") or _UNSET_MAX_TOKENS
        return int(limit) if limit < _UNSET_MAX_TOKENS else _DEFAULT_MAX_TOKENS

    def encode(self, texts: Sequence[str], threads: int = 1) -> np.ndarray:
        """Return float16 vectors of the first `max_tokens` tokens of each text."""
        distinct, (tokenizer, session) = list(dict.fromkeys(texts)), self._runtime
        input_names = {node.name for node in session.get_inputs()}

        # No batching: a quantized network scales a batch as a whole, so its texts would interact.
        def encode_text(text: str) -> np.ndarray:
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            tokens = session.run(None, {x: inputs[x] for x in input_names & inputs.keys()})[0]
            mean = tokens.reshape(-1, tokens.shape[-1]).mean(0)
            return mean / max(np.linalg.norm(mean), 1e-9)

        try:
            with ThreadPoolExecutor(threads) as pool:
                vectors = dict(zip(distinct, pool.map(encode_text, distinct), strict=True))
        except Exception as error:  # ONNX Runtime's errors have no narrower base class
            raise GgnError(f"{self.source}: does not encode sentences ({error})") from None
        return np.array([vectors[text] for text in texts], np.float16)

    def encode_cached(self, texts: Sequence[str], threads: int = 1) -> np.ndarray:
        """A graph's texts take minutes, and are the same for every seed and method."""
        return load_or_compute_arrays(
            [self.checksum, texts], lambda: [self.encode(texts, threads)]
        )[0]

    @cached_property
    def _runtime(self) -> tuple[Any, Any]:
        from onnxruntime import InferenceSession, SessionOptions
        from tokenizers import Tokenizer, Truncation

        options = SessionOptions()
        options.intra_op_num_threads = 1
        try:
            tokenizer = Tokenizer.from_file(str(self._tokenizer))
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=self.max_tokens)
            session = InferenceSession(str(self._network), options, ["CPUExecutionProvider"])
            return tokenizer.compile(), session
        except Exception as error:  # tokenizers raises plain Exception
            raise GgnError(f"{self.source}: not a sentence encoder ({error})") from None


def select_encoder(source: str | None) -> SentenceEncoder | None:
    """Without `source`, return the default encoder if it is installed and downloaded."""
    if source is not None:
        return None if source == "none" else SentenceEncoder(source)
    with suppress(GgnError):
        return SentenceEncoder(DEFAULT_ENCODER, may_download=False)
    return None


def _find_model_files(source: str, may_download: bool) -> tuple[Path, Path, Path | None]:
    """Return the tokenizer, the network and the tokenizer's config. Local copies are preferred."""
    repository, networks = _ONNX_EXPORTS.get(source, (source, _NETWORKS))
    for download in (False, True) if may_download else (False,):
        if tokenizer := _find_file(repository, _TOKENIZER, download):
            for name in networks:
                if network := _find_file(repository, name, download):
                    return tokenizer, network, _find_file(repository, _TOKENIZER_CONFIG, download)
    raise GgnError(f"{source}: an encoder needs {_TOKENIZER}, and one of {', '.join(_NETWORKS)}")


def _find_file(source: str, name: str, download: bool) -> Path | None:
    if Path(source).is_dir():
        return path if (path := Path(source, name)).is_file() else None
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(source, name, local_files_only=not download))
    except Exception as error:  # includes those of the hub's HTTP client, which varies by version
        is_offline = isinstance(error, errors.LocalEntryNotFoundError)
        if not download or (isinstance(error, errors.EntryNotFoundError) and not is_offline):
            return None
        cause = str(error).strip().partition("\n")[0]
        raise GgnError(f"{source}: no such directory, and the download failed ({cause})") from None
