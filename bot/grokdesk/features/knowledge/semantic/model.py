"""Finds an embedding model in a folder or on Hugging Face, and turns text into vectors."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from grokdesk.features.knowledge.semantic.worker import ModelError, Profile, Vectors
from grokdesk.records import Json

# The first that a model has is used. Of the ONNX files, the int8 ones are quicker.
WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)
SETTINGS = ["tokenizer.json", "config*.json", "1_Pooling/config.json"]
MAX_TOKENS = 256
MAX_CHARACTERS = MAX_TOKENS * 16
MAX_UNKNOWN_SHARE = 0.3  # of a query's tokens
SCRAP_CHARACTERS = 2  # for each token
# Texts with nothing in common. They show what this model's vectors share whatever they mean.
UNRELATED = (
    "The invoice was paid on Tuesday.",
    "can someone restart the build server",
    "Whales migrate south in winter.",
    "Who is bringing cake to the party?",
    "Add two eggs and stir well.",
    "thanks, that worked",
    "The court dismissed the appeal.",
    "My knee hurts when I run.",
    "Interest rates rose again last quarter.",
    "How do I change a flat tyre?",
    "She plays the violin in an orchestra.",
    "The password must have twelve characters.",
    "Rome was founded on seven hills.",
    "We should hire another designer.",
    "It will rain all weekend.",
    "Our team lost the final on penalties.",
)


class Embedder:
    """A loaded model. It uses one thread."""

    def __init__(self, folder: Path) -> None:
        weights = next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
        if not weights or not (folder / "tokenizer.json").is_file():
            raise ModelError(f"it needs tokenizer.json, and one of {', '.join(WEIGHTS)}")
        with weights.open("rb") as file:
            fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
        config = _read(folder / "config.json")
        self._session = _start_session(weights, config)
        self._inputs = [each.name for each in self._session.get_inputs()]
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding = None
        tokenizer.truncation = Truncation(
            min(MAX_TOKENS, config.get("max_position_embeddings", MAX_TOKENS))
        )
        self._tokenizer = tokenizer.compile()
        self._unknown = {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        self._pools_first = _read(folder / "1_Pooling/config.json").get("pooling_mode_cls_token")
        self._prompts = _read(folder / "config_sentence_transformers.json").get("prompts", {})
        samples = self.embed(UNRELATED)
        cosines = (samples @ samples.T)[np.triu_indices(len(samples), 1)]
        self.profile = Profile(fingerprint, samples.mean(axis=0), float(cosines.mean()))

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text that is to be found."""
        prompt = self._prompts.get("document") or self._prompts.get("passage", "")
        return np.stack([self._embed(prompt + text) for text in texts])

    def embed_query(self, text: str) -> "Vectors | None":
        """None if the model cannot read it, as an English model cannot read Chinese."""
        ids = self._tokenizer.encode(_valid(text), add_special_tokens=False).ids
        if sum(each in self._unknown for each in ids) >= MAX_UNKNOWN_SHARE * len(ids):
            return None
        # Nonsense and serial numbers fall into scraps, which are like any other scraps.
        if text.isascii() and len("".join(text.split())) <= SCRAP_CHARACTERS * len(ids):
            return None
        return self._embed(self._prompts.get("query", "") + text)

    def _embed(self, text: str) -> Vectors:
        # One at a time: an int8 model rounds a batch together, so its texts would interact.
        ids = np.array([self._tokenizer.encode(_valid(text)).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        inputs = {name: known.get(name, np.zeros_like(ids)) for name in self._inputs}
        tokens = np.atleast_2d(self._session.run(None, inputs)[0][0])
        vector = tokens[0] if self._pools_first else tokens.mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


def find_model(name: str, base: Path) -> Path:
    """The folder that `name` gives, starting at `base`, or else a download."""
    if (folder := base / Path(name).expanduser()).is_dir():
        return folder
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        raise ModelError(f"there is no folder {folder}, and a Hugging Face name is owner/model")
    try:
        return _download(name)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"there is no folder {folder}, and the download failed: {cause}") from None


def _download(name: str) -> Path:
    """The folder of a Hugging Face model. Once it is in the hub's cache, nothing is asked."""
    import huggingface_hub as hub

    for weights in WEIGHTS:
        if isinstance(cached := hub.try_to_load_from_cache(name, weights), str):
            folder = Path(cached.removesuffix(weights))
            if (folder / "tokenizer.json").is_file():
                return folder
    files = hub.list_repo_files(name)
    chosen = [weights for weights in WEIGHTS if weights in files][:1]
    # The weights come last, so that having them means having everything.
    snapshot = hub.snapshot_download(name, allow_patterns=SETTINGS)
    return Path(hub.snapshot_download(name, allow_patterns=chosen) if chosen else snapshot)


def _start_session(weights: Path, config: Json) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    source: Path | bytes = weights
    if weights.suffix == ".safetensors":
        from grokdesk.features.knowledge.semantic.bert import to_onnx

        source = to_onnx(weights, config)
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def _read(path: Path) -> Json:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _valid(text: str) -> str:
    return text[:MAX_CHARACTERS].encode(errors="replace").decode()
