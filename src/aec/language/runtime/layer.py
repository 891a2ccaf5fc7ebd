"""One layer of a Llama-type model, as an ONNX Runtime session with 8-bit weights."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper, parser

from aec.language.runtime.checkpoint import Checkpoint, Floats

# Weights and activations are both scaled in blocks of this size, so the model's few huge activations do little harm.
BLOCK = 64
MOST_THREADS = 4

# Queries that share a key head are stacked, so that the keys of a long prefix are neither repeated nor copied.
GRAPH = """
<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>
layer (float[T, {width}] x, float[T, {size}] cos, float[T, {size}] sin, float[M, A] mask,
       float[{groups}, {size}, P] past_keys, float[{groups}, P, {size}] past_values, int64[2] lengths)
    => (float[T, {width}] y, float[{groups}, {size}, T] keys, float[{groups}, T, {size}] values)
<int64[3] by_head = {{0, -1, {size}}}, int64[3] by_group = {{{groups}, -1, {size}}},
 int64[3] ungrouped = {{{heads}, -1, {size}}}, int64[2] flat = {{0, -1}}, float scale = {{{scale}}}>
{{
    normed = RMSNormalization <epsilon = {epsilon}> (x, attention_gain)
    q = {q_proj}(normed, q_proj, q_proj_scales)
    k = {k_proj}(normed, k_proj, k_proj_scales)
    v = {v_proj}(normed, v_proj, v_proj_scales)

    q_split = Reshape(q, by_head)
    q_heads = Transpose <perm = [1, 0, 2]> (q_split)
    q_low, q_high = Split <axis = -1, num_outputs = 2> (q_heads)
    q_swapped = Concat <axis = -1> (q_high, q_low)
    q_cos = Mul(q_heads, cos)
    q_sin = Mul(q_swapped, sin)
    q_rotated = Add(q_cos, q_sin)
    q_scaled = Mul(q_rotated, scale)
    queries = Reshape(q_scaled, by_group)

    k_split = Reshape(k, by_head)
    k_heads = Transpose <perm = [1, 0, 2]> (k_split)
    k_low, k_high = Split <axis = -1, num_outputs = 2> (k_heads)
    k_swapped = Concat <axis = -1> (k_high, k_low)
    k_cos = Mul(k_heads, cos)
    k_sin = Mul(k_swapped, sin)
    k_rotated = Add(k_cos, k_sin)
    keys = Transpose <perm = [0, 2, 1]> (k_rotated)

    v_split = Reshape(v, by_head)
    values = Transpose <perm = [1, 0, 2]> (v_split)

    past_scores = MatMul(queries, past_keys)
    own_scores = MatMul(queries, keys)
    scores = Concat <axis = -1> (past_scores, own_scores)
    masked = Add(scores, mask)
    shares = Softmax(masked)
    past_shares, own_shares = Split <axis = -1> (shares, lengths)
    from_past = MatMul(past_shares, past_values)
    from_own = MatMul(own_shares, values)
    mixed = Add(from_past, from_own)
    mixed_heads = Reshape(mixed, ungrouped)
    mixed_tokens = Transpose <perm = [1, 0, 2]> (mixed_heads)
    attended = Reshape(mixed_tokens, flat)
    projected = {o_proj}(attended, o_proj, o_proj_scales)
    middle = Add(x, projected)

    renormed = RMSNormalization <epsilon = {epsilon}> (middle, mlp_gain)
    gate = {gate_proj}(renormed, gate_proj, gate_proj_scales)
    up = {up_proj}(renormed, up_proj, up_proj_scales)
    opening = Sigmoid(gate)
    activated = Mul(gate, opening)
    inner = Mul(activated, up)
    down = {down_proj}(inner, down_proj, down_proj_scales)
    y = Add(middle, down)
}}
"""
MATRICES = {"self_attn": ("q_proj", "k_proj", "v_proj", "o_proj"), "mlp": ("gate_proj", "up_proj", "down_proj")}


def open_layer(checkpoint: Checkpoint, number: int) -> onnxruntime.InferenceSession:
    """Quantising takes a twentieth of a second, so nothing converted is kept on disk."""
    config, root = checkpoint.config, f"model.layers.{number}"
    arrays: dict[str, NDArray[np.generic]] = {
        "attention_gain": checkpoint[f"{root}.input_layernorm.weight"],
        "mlp_gain": checkpoint[f"{root}.post_attention_layernorm.weight"],
    }
    products = {}
    for part, names in MATRICES.items():
        for name in names:
            matrix = checkpoint[f"{root}.{part}.{name}.weight"]
            arrays[name], arrays[f"{name}_scales"] = _quantise(matrix)
            products[name] = (
                f"com.microsoft.MatMulNBits <N = {matrix.shape[0]}, K = {matrix.shape[1]}, "
                f"bits = 8, block_size = {BLOCK}, accuracy_level = 4>"
            )
    heads, groups, size = head_shape(checkpoint)
    sizes = {"width": config["hidden_size"], "heads": heads, "groups": groups, "size": size}
    graph = GRAPH.format(**sizes, **products, scale=size**-0.5, epsilon=f"{config['rms_norm_eps']:.12f}")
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


def _quantise(matrix: Floats) -> tuple[NDArray[np.uint8], Floats]:
    if matrix.shape[1] % BLOCK:
        matrix = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % BLOCK)])
    blocks = matrix.reshape(len(matrix), -1, BLOCK)
    scales = np.maximum(np.abs(blocks).max(axis=-1), 1e-12) / 127
    return (blocks / scales[..., None] + 128.5).astype(np.uint8), scales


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
