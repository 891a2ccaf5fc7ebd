"""One layer of a Llama-type model, as an ONNX Runtime session with 8-bit weights and activations."""

import os
from math import gcd
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper, parser
from scipy.linalg import hadamard

from aec.language.runtime.checkpoint import Checkpoint, Floats

# A product of 8-bit integers has one scale for a whole row, which the model's few huge activations would set. So both
# sides are first rotated, in blocks of at most this size. That spreads those out, and leaves the product as it is.
BLOCK = 64
# Processors without VNNI add products in pairs, in 16 bits, which weights up to 127 would often overflow.
LARGEST_WEIGHT = 100
MOST_THREADS = 4

GRAPH = """
<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>
layer (float[1, T, {width}] x, float[1, T, {half}] cos, float[1, T, {half}] sin, float[T, A] mask,
       float[1, {groups}, P, {size}] past_keys, float[1, {groups}, P, {size}] past_values)
    => (float[1, T, {width}] y, float[1, {groups}, A, {size}] keys, float[1, {groups}, A, {size}] values)
<int64[1] last = {{-1}}, float one = {{1}}, float least = {{1e-12}}, float largest = {{127}}, uint8 zero = {{128}}>
{{
    normed = RMSNormalization <epsilon = {epsilon}> (x, attention_gain)
    {normed}
    q = RotaryEmbedding <num_heads = {heads}> (q_proj, cos, sin)
    k = RotaryEmbedding <num_heads = {groups}> (k_proj, cos, sin)
    attended, keys, values = Attention <q_num_heads = {heads}, kv_num_heads = {groups}> (
        q, k, v_proj, mask, past_keys, past_values)
    {attended}
    middle = Add(x, o_proj)

    renormed = RMSNormalization <epsilon = {epsilon}> (middle, mlp_gain)
    {renormed}
    activated = com.microsoft.QuickGelu <alpha = 1.0> (gate_proj)
    inner = Mul(activated, up_proj)
    {inner}
    y = Add(middle, down_proj)
}}
"""
QUANTISE = """
    {x}_blocks = Reshape({x}, {x}_by_block)
    {x}_rotated = MatMul({x}_blocks, {x}_rotation)
    {x}_shape = Shape({x})
    {x}_rows = Reshape({x}_rotated, {x}_shape)
    {x}_sizes = Abs({x}_rows)
    {x}_peak = ReduceMax({x}_sizes, last)
    {x}_positive = Max({x}_peak, least)
    {x}_scale = Div({x}_positive, largest)
    {x}_scaled = Div({x}_rows, {x}_scale)
    {x}_bytes = com.microsoft.QuantizeLinear({x}_scaled, one, zero)
"""
PRODUCT = """
    {y}_scaled = com.microsoft.MatMulIntegerToFloat({x}_bytes, {y}_weights, one, {y}_scales, zero)
    {y} = Mul({y}_scaled, {x}_scale)
"""
MATRICES = {
    "normed": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "attended": ("self_attn.o_proj",),
    "renormed": ("mlp.gate_proj", "mlp.up_proj"),
    "inner": ("mlp.down_proj",),
}
"""The matrices that each of the graph's values is multiplied by."""


def open_layer(checkpoint: Checkpoint, number: int) -> onnxruntime.InferenceSession:
    """Quantising takes a tenth of a second, so nothing converted is kept on disk."""
    config, root = checkpoint.config, f"model.layers.{number}"
    arrays: dict[str, NDArray[np.generic]] = {
        "attention_gain": checkpoint[f"{root}.input_layernorm.weight"],
        "mlp_gain": checkpoint[f"{root}.post_attention_layernorm.weight"],
    }
    products = {}
    for source, keys in MATRICES.items():
        products[source] = QUANTISE.format(x=source)
        for key in keys:
            matrix, name = checkpoint[f"{root}.{key}.weight"], key.partition(".")[2]
            arrays[f"{name}_weights"], arrays[f"{name}_scales"] = _quantise(matrix)
            products[source] += PRODUCT.format(x=source, y=name)
        arrays[f"{source}_rotation"] = rotation = _rotation(matrix)
        arrays[f"{source}_by_block"] = np.array([-1, len(rotation)], np.int64)
    heads, groups, size = head_shape(checkpoint)
    sizes = {"width": config["hidden_size"], "heads": heads, "groups": groups, "size": size, "half": size // 2}
    graph = GRAPH.format(**sizes, **products, epsilon=f"{config['rms_norm_eps']:.12f}")
    model = parser.parse_model(graph)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    with TemporaryDirectory() as folder:  # A session that is made from bytes keeps them for good.
        path = Path(folder, "layer.onnx")
        path.write_bytes(model.SerializeToString())
        return onnxruntime.InferenceSession(path, _options(), providers=["CPUExecutionProvider"])


def head_shape(checkpoint: Checkpoint) -> tuple[int, int, int]:
    """The numbers of query heads and of key heads, and the size of one."""
    config = checkpoint.config
    heads = config["num_attention_heads"]
    return heads, config.get("num_key_value_heads") or heads, config.get("head_dim") or config["hidden_size"] // heads


def _rotation(matrix: Floats) -> Floats:
    size = gcd(matrix.shape[1], BLOCK)
    return np.asarray(hadamard(size) / size**0.5, np.float32)


def _quantise(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """The rotated weights, with a column and a scale for each output."""
    rotation = _rotation(matrix)
    rotated = (rotation @ matrix.T.reshape(-1, len(rotation), len(matrix))).reshape(matrix.T.shape)
    scales = np.maximum(np.abs(rotated).max(axis=0), 1e-12) / LARGEST_WEIGHT
    rotated /= scales
    return np.rint(rotated, out=rotated).astype(np.int8), scales


def _threads() -> int:
    """OpenMP takes a list, with a number for each level of nesting, and ignores a value that is no number."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (outermost.isdecimal() and int(outermost)) or min(os.cpu_count() or 1, MOST_THREADS)


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.enable_cpu_mem_arena = False
    options.intra_op_num_threads = _threads()
    # Layers take turns, so the threads of one must not spin while the next works.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options
