"""The Transformer as two ONNX graphs, whose inputs and outputs have the names that transformers.js uses.

They are written node by node: the torch model packs its sentences without padding, which a trace cannot follow.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from mt.config.sections import ModelConfig
from mt.storage.model_folder import Weights

_OPSET, _IR_VERSION = 20, 9  # the first that have Gelu
_MASKED = np.float32(-1e9)


def encoder_graph(config: ModelConfig, weights: Weights, quantization: str) -> onnx.ModelProto:
    graph = _Transformer(config, weights, quantization)
    x = graph.embed(role=0, first_position=0)
    mask = graph.padding_mask("attention_mask")
    for layer in (f"encoder.{depth}" for depth in range(config.encoder_layers)):
        x = graph.feed_forward(graph.attention(x, layer, mask), layer)
    graph.output("last_hidden_state", graph.pre_norm(x, "encoder_norm"), "length", config.width)
    return graph.model()


def decoder_graph(config: ModelConfig, weights: Weights, quantization: str) -> onnx.ModelProto:
    """It serves the first step, at which the caches are empty, and all later ones."""
    graph = _Transformer(config, weights, quantization)
    node = graph.node
    written = node("Shape", "past_key_values.0.decoder.key", start=2, end=3)
    x = graph.embed(role=1, first_position=node("Squeeze", written))
    causal_mask = node(
        "Where", node("Greater", node("Range", 0, graph.end, 1), graph.positions), _MASKED, np.float32(0)
    )
    source_mask = graph.padding_mask("encoder_attention_mask")
    # Only what the cache lacks of the source is projected: all of it at first, and then nothing.
    memory = graph.input("encoder_hidden_states", TensorProto.FLOAT, "source_length", config.width)
    cached = node("Shape", "past_key_values.0.encoder.key", start=2, end=3)
    memory = node("Slice", memory, cached, node("Shape", memory, start=1, end=2), [1])
    for depth in range(config.decoder_layers):
        layer = f"decoder.{depth}"
        x = graph.attention(x, layer, causal_mask, cache=f"{depth}.decoder")
        x = graph.attention(x, layer, source_mask, cache=f"{depth}.encoder", memory=memory)
        x = graph.feed_forward(x, layer)
    logits = node("MatMul", graph.pre_norm(x, "decoder_norm"), node("Transpose", graph.table(role=2)))
    graph.output("logits", node("Add", logits, weights["output_bias"]), "length", len(weights["output_bias"]))
    return graph.model()


class Graph:
    def __init__(self) -> None:
        self.graph = onnx.GraphProto(name="mt")

    def model(self) -> onnx.ModelProto:
        return helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)

    def input(self, name: str, type: int, *shape: int | str) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, type, ["batch_size", *shape]))
        return name

    def output(self, name: str, value: str, *shape: int | str) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch_size", *shape]))

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a name, or else a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{operator}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class _Transformer(Graph):
    """Each method adds nodes, and gives the name of their result. Activations are (batch, length, width)."""

    def __init__(self, config: ModelConfig, weights: Weights, quantization: str) -> None:
        super().__init__()
        self.config, self.weights, self.quantization = config, weights, quantization
        self.head_size = config.width // config.heads
        self.tables: dict[int, str] = {}

    def matrix(self, rows: NDArray[np.float32]) -> str:
        """Stored rounded, with a scale for each row in int8. The runtime expands it to fp32 once, when it loads."""
        if self.quantization != "int8":
            return self.node("Cast", rows.astype(self.quantization.replace("fp", "float")), to=TensorProto.FLOAT)
        scales = np.abs(rows).max(axis=1, keepdims=True, initial=np.finfo(np.float32).eps) / np.float32(127)
        return self.node("Mul", self.node("Cast", np.rint(rows / scales).astype(np.int8), to=TensorProto.FLOAT), scales)

    def table(self, role: int) -> str:
        """The embeddings of the source (0), the target (1) or the output (2). A graph holds a tied one once."""
        index = 0 if self.config.tied_embeddings else role
        if index not in self.tables:
            self.tables[index] = self.matrix(self.weights["embeddings"][index])
        return self.tables[index]

    def embed(self, role: int, first_position: str | int) -> str:
        """It also sets the positions, (length, 1), their end, and the rotation that self-attention uses."""
        node, width = self.node, self.config.width
        ids = self.input("input_ids", TensorProto.INT64, "length")
        self.end = node("Add", first_position, node("Squeeze", node("Shape", ids, start=1)))
        self.positions = node("Unsqueeze", node("Range", first_position, self.end, 1), [1])
        places = node("Cast", self.positions, to=TensorProto.FLOAT)
        if self.config.rotary:  # the first feature of each pair turns the other way
            angles = node("Mul", places, np.outer(_frequencies(self.head_size), np.array([-1, 1], np.float32)).ravel())
            self.rotation = node("Cos", angles), node("Sin", angles)
        x = node("Mul", node("Gather", self.table(role), ids), np.float32(width**0.5))
        if not self.config.adds_sinusoids:
            return x
        angles = node("Mul", places, _frequencies(width))
        return node("Add", x, node("Concat", node("Sin", angles), node("Cos", angles), axis=1))

    def padding_mask(self, name: str) -> str:
        is_real = self.node("Cast", self.input(name, TensorProto.INT64, "source_length"), to=TensorProto.BOOL)
        return self.node("Unsqueeze", self.node("Where", is_real, np.float32(0), _MASKED), [1, 2])

    def linear(self, x: str, name: str) -> str:
        y = self.node("MatMul", x, self.node("Transpose", self.matrix(self.weights[f"{name}.weight"])))
        return self.node("Add", y, self.weights[f"{name}.bias"]) if self.config.bias else y

    def norm(self, x: str, name: str) -> str:
        return self.node("LayerNormalization", x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def pre_norm(self, x: str, name: str) -> str:
        return self.norm(x, name) if self.config.norm == "pre" else x

    def add(self, x: str, block_output: str, norm: str) -> str:
        x = self.node("Add", x, block_output)
        return x if self.config.norm == "pre" else self.norm(x, norm)

    def feed_forward(self, x: str, layer: str) -> str:
        block, norm = f"{layer}.feed_forward", f"{layer}.around_feed_forward.norm"
        h = self.pre_norm(x, norm)
        inner = self.linear(h, f"{block}.inner")
        if self.config.activation in ("relu", "gelu"):
            hidden = self.node(self.config.activation.capitalize(), inner)
        else:
            hidden = self.node("Mul", inner, self.node("Sigmoid", inner))
        if self.config.activation == "swiglu":
            hidden = self.node("Mul", hidden, self.linear(h, f"{block}.gated"))
        return self.add(x, self.linear(hidden, f"{block}.output"), norm)

    def attention(self, x: str, layer: str, mask: str, cache: str | None = None, memory: str | None = None) -> str:
        """With `memory` it is cross-attention. Keys and values are appended to the `cache` of that name."""
        node, kind = self.node, "cross" if memory else "self"
        block, norm = f"{layer}.{kind}_attention", f"{layer}.around_{kind}.norm"
        h, rotates = self.pre_norm(x, norm), self.config.rotary and not memory
        query = self._heads(h, f"{block}.query", rotates)
        key, value = (
            self._heads(memory or h, f"{block}.key", rotates),
            self._heads(memory or h, f"{block}.value", False),
        )
        if cache:
            key, value = self._appended(key, f"{cache}.key"), self._appended(value, f"{cache}.value")
        scores = node("MatMul", query, node("Transpose", key, perm=[0, 1, 3, 2]))
        weights = node("Softmax", node("Add", node("Mul", scores, np.float32(self.head_size**-0.5)), mask))
        mixed = node("Reshape", node("Transpose", node("MatMul", weights, value), perm=[0, 2, 1, 3]), [0, 0, -1])
        return self.add(x, self.linear(mixed, f"{block}.output"), norm)

    def _heads(self, x: str, name: str, rotates: bool) -> str:
        """(batch, heads, length, head size)"""
        node = self.node
        split = node("Reshape", self.linear(x, name), [0, 0, self.config.heads, self.head_size])
        heads = node("Transpose", split, perm=[0, 2, 1, 3])
        if not rotates:
            return heads
        partners = node("Gather", heads, np.arange(self.head_size).reshape(-1, 2)[:, ::-1].ravel(), axis=3)
        return node("Add", node("Mul", heads, self.rotation[0]), node("Mul", partners, self.rotation[1]))

    def _appended(self, new: str, name: str) -> str:
        heads, side = self.config.heads, name.split(".")[1]
        past = self.input(f"past_key_values.{name}", TensorProto.FLOAT, heads, f"past_{side}_length", self.head_size)
        present = self.node("Concat", past, new, axis=2)
        self.output(f"present.{name}", present, heads, f"{side}_length", self.head_size)
        return present


def _frequencies(size: int) -> NDArray[np.float32]:
    """Those of `model/positions.py`."""
    return (10000.0 ** (-np.arange(0, size, 2) / size)).astype(np.float32)
