"""Runs a BERT encoder's safetensors weights on ONNX Runtime, for models with no ONNX file.

The usual way to run these is PyTorch, whose default install is several gigabytes.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import numpy_helper, parser
from safetensors import safe_open

from grokdesk.features.knowledge.semantic.worker import ModelError
from grokdesk.records import Json

_GRAPH = """
<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
bert (int64[1, N] input_ids) => (float[1, N, {width}] x{layers})
<int64 zero = {{0}}, int64 one = {{1}}> {{
    shape = Shape(input_ids)
    length = Gather(shape, one)
    places = Range(zero, length, one)
    positions = Gather(positions_table, places)
    rounded = Gather(words_table, input_ids)
    steps = Gather(words_steps, input_ids)
    widened = Cast<to = 1>(rounded)
    words = Mul(widened, steps)
    placed = Add(words, positions)
    x0 = LayerNormalization<epsilon = {epsilon}>(placed, norm_weight, norm_bias)
    {body}
}}
"""
_LAYER = """
    q# = LINEAR(x#, query#)
    k# = LINEAR(x#, key#)
    v# = LINEAR(x#, value#)
    heads# = com.microsoft.MultiHeadAttention<num_heads = {heads}>(q#, k#, v#)
    merged# = LINEAR(heads#, merge#)
    sum# = Add(merged#, x#)
    y# = LayerNormalization<epsilon = {epsilon}>(sum#, first#_weight, first#_bias)
    wide# = LINEAR(y#, up#)
    active# = Gelu(wide#)
    narrow# = LINEAR(active#, down#)
    total# = Add(narrow#, y#)
    x{next} = LayerNormalization<epsilon = {epsilon}>(total#, second#_weight, second#_bias)
"""
_LINEARS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "merge": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}
_NORMS = {"first": "attention.output.LayerNorm", "second": "output.LayerNorm"}
# Without VNNI, x86 sums pairs of products in 16 bits, which weights of 8 bits would overflow.
MAX_WEIGHT = 63
ROWS_AT_ONCE = 4096


def to_onnx(weights: Path, config: Json) -> bytes:
    """An int8 ONNX model that maps one text's `input_ids` to a vector for each token."""
    kind = config.get("model_type"), config.get("hidden_act", "gelu")
    if kind != ("bert", "gelu") or config.get("position_embedding_type", "absolute") != "absolute":
        raise ModelError(f"it has no ONNX file, and it is not a plain BERT model ({kind[0]})")
    layers, epsilon = config["num_hidden_layers"], f"{config.get('layer_norm_eps', 1e-12):e}"
    body = "".join(
        _LAYER.format(heads=config["num_attention_heads"], epsilon=epsilon, next=n + 1).replace(
            "#", str(n)
        )
        for n in range(layers)
    )
    body = re.sub(
        r"LINEAR\((\w+), (\w+)\)",
        r'com.microsoft.DynamicQuantizeMatMul(\1, \2_weight, \2_steps, "", \2_bias)',
        body,
    )
    model = parser.parse_model(
        _GRAPH.format(width=config["hidden_size"], layers=layers, epsilon=epsilon, body=body)
    )
    for name, array in _tensors(weights, layers):
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model.SerializeToString()


def _tensors(weights: Path, layers: int) -> Iterator[tuple[str, NDArray[Any]]]:
    with safe_open(weights, "numpy") as file:
        names = {name.removeprefix("bert."): name for name in file.keys()}  # noqa: SIM118

        def read(name: str) -> NDArray[np.float32]:
            return np.asarray(file.get_tensor(names[name]), np.float32)

        # In slices, since a multilingual vocabulary is most of the model.
        words = file.get_slice(names["embeddings.word_embeddings.weight"])
        size = words.get_shape()[0]
        parts = [
            _quantize(words[start : min(start + ROWS_AT_ONCE, size)].astype(np.float32), 127)
            for start in range(0, size, ROWS_AT_ONCE)
        ]
        yield "words_table", np.concatenate([rounded for rounded, _ in parts])
        yield "words_steps", np.concatenate([steps for _, steps in parts])
        segment = read("embeddings.token_type_embeddings.weight")[0]
        yield "positions_table", read("embeddings.position_embeddings.weight") + segment
        for part in ("weight", "bias"):
            yield f"norm_{part}", read(f"embeddings.LayerNorm.{part}")
        for n in range(layers):
            for ours, theirs in _LINEARS.items():
                rounded, steps = _quantize(read(f"encoder.layer.{n}.{theirs}.weight"), MAX_WEIGHT)
                yield f"{ours}{n}_weight", rounded.T
                yield f"{ours}{n}_steps", steps.ravel()
                yield f"{ours}{n}_bias", read(f"encoder.layer.{n}.{theirs}.bias")
            for ours, theirs in _NORMS.items():
                for part in ("weight", "bias"):
                    yield f"{ours}{n}_{part}", read(f"encoder.layer.{n}.{theirs}.{part}")


def _quantize(rows: NDArray[np.float32], top: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Quantize each row to int8. Returns the values, and each row's scale."""
    steps = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-9) / np.float32(top)
    return np.rint(rows / steps).astype(np.int8), steps
