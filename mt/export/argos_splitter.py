"""A sentence splitter for an Argos package, in the form of a MiniSBD model: a graph from characters to labels.

Without one, Argos downloads a model before it translates anything, and takes English's for a language that has none.
"""

import json
import re
import string
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from onnx import TensorProto, helper

from mt.export.onnx_graphs import Graph
from mt.text.spelling import STOP, USUAL

# The patterns read a window around each character: the text up to and with it, a line feed, and the text after it.
_BEFORE, _AFTER = 6, 2  # room for " Mrs." before, and for a space and a letter after
_CLOSING = r"""\p{Pe}\p{Pf}"'"""
_ENDS = [
    rf"[.?!][{_CLOSING}“]*\n (\P{{Ll}}|\p{{Georgian}})",  # Georgian begins no sentence with a capital
    r"([?!]|\pL{4}\.)\n .",  # some texts have no capitals, and few abbreviations are so long
    rf"{STOP}[{_CLOSING}]*\n[^{STOP}{_CLOSING}].",
]
_ABBREVIATION = r".*[\s.](\pL|\d\d?|[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3})\.\n.*"  # "J.", "3.", "Mrs."
_LABELS = np.array([[1, 0, 0], [0, 0, 1]], np.float32)  # MiniSBD takes the best of: no end, a word's, a sentence's


def splitter_graph(known: Iterable[str], own_stops: Sequence[str]) -> bytes:
    """A character that is neither `known` nor punctuation is taken for a letter."""
    signs = (each for each in map(chr, range(0x10000)) if unicodedata.category(each).startswith("P"))
    characters = sorted({*known, *string.printable, *signs, *"".join(own_stops)})
    ids = {unit: index for index, unit in enumerate(["<PAD>", "<UNK>", *characters])}
    spellings = np.array(["\t", "X", *map(USUAL.regular, characters)], object)
    ends = "|".join([*_ENDS, *(rf"{re.escape(stop)}[{_CLOSING}]*\n ." for stop in own_stops)])

    graph = Graph()
    node = graph.node
    graph.input("features", TensorProto.FLOAT, "length", 0)
    windows = _windows(graph, graph.input("units", TensorProto.INT64, "length"), spellings)
    is_stop = node("RegexFullMatch", windows, pattern=f".*({ends})")
    is_end = node("And", is_stop, node("Not", node("RegexFullMatch", windows, pattern=_ABBREVIATION)))
    graph.output("labels", node("Gather", _LABELS, node("Cast", is_end, to=TensorProto.INT64)), "length", 3)
    model = graph.model()
    helper.set_model_props(model, {"config": json.dumps({"feat_funcs": []}), "vocab": json.dumps({"_unit2id": ids})})
    return bytes(model.SerializeToString())


def _windows(graph: Graph, units: str, spellings: np.ndarray) -> str:
    """Strings, (batch, length)"""
    node, size = graph.node, _BEFORE + _AFTER
    text = node("Gather", spellings, node("Pad", units, [0, _BEFORE - 1, 0, _AFTER + 1]))
    windows, *shifted = (node("Slice", text, [place], [place - size], [1]) for place in range(size))
    for part in (*shifted[:-_AFTER], np.array("\n", object), *shifted[-_AFTER:]):
        windows = node("StringConcat", windows, part)
    return windows
