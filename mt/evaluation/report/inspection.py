"""What `mt inspect` prints and draws."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from mt.engines.inspection import attention_maps, parameter_counts
from mt.engines.opening import open_model
from mt.engines.torch_engine import load_model
from mt.errors import UserError
from mt.evaluation.report.drawing import drawing, printable, render
from mt.markup.masking import assign_marks
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.model.transformer import Transformer
from mt.storage.output import Output
from mt.translator.translator import Translator

_MOST_TOKENS_DRAWN = 64  # each takes a fifth of an inch in each head's picture


def inspect(path: Path, sentence: str | None, to: str | None, out: Path | None, format: str) -> Iterator[str]:
    """Lines to print. With `out`, pictures are written into that folder."""
    folder = open_model(path)
    metadata, tokenizer = folder.metadata, folder.tokenizer
    yield "languages: " + ", ".join("→".join(direction) for direction in metadata.directions)
    if out and metadata.engine == "transformers":
        raise UserError(f"{path} runs in transformers, and mt draws only its own models.", "Leave out $out.")
    yield "shape: " + ", ".join(f"{name} {value}" for name, value in metadata.model.model_dump().items())
    yield f"vocabulary: {len(tokenizer):,} pieces"
    model = load_model(folder) if metadata.engine == "torch" or out else None
    if isinstance(model, Transformer):
        yield "parameters: " + ", ".join(f"{part} {count:,}" for part, count in parameter_counts(model).items())
    codes = protect(Segment.of(sentence or "")).codes
    typed = {mark: code.text for mark, code in zip(assign_marks(codes) or [], codes, strict=False)}
    labels = [printable(typed.get(piece, piece)) for piece in tokenizer.pieces]
    source: list[int] = []
    target: list[int] = []
    if sentence:
        translator = Translator.load(path)
        translation = translator.translate(sentence, to=to)
        ((source, target),) = translator.encode_pairs([(sentence, translation)], to)
        yield f"source pieces: {' '.join(labels[index] for index in source)}"
        yield f"source ids: {' '.join(map(str, source))}"
        yield f"translation: {translation}"
        yield f"target pieces: {' '.join(labels[index] for index in target)}"
    if isinstance(model, Transformer) and out:
        for name, content in _pictures(model, labels, source, [tokenizer.start, *target], format).items():
            with Output(file := out / f"{name}.{format}").replaced() as stream:
                stream.write(content)
            yield f"wrote {file}"


def _pictures(
    model: Transformer, labels: list[str], source: list[int], target: list[int], format: str
) -> dict[str, bytes]:
    """`target` begins with the start token. Without a source, only the positions are drawn."""
    if max(len(source), len(target) - 1) > (most := min(_MOST_TOKENS_DRAWN, model.config.max_length)):
        raise UserError(f"attention is drawn for up to {most} tokens a side.", "Give a shorter $sentence.")
    read, fed, written = ([labels[index] for index in ids] for ids in (source, target[:-1], target[1:]))
    with drawing("".join(read + written)):
        figures = {"positions": _positions(model.sinusoids.numpy()[:_MOST_TOKENS_DRAWN])}
        if source:
            maps = attention_maps(model, source, target[:-1])
            figures |= {
                "encoder-attention": _heads("Encoder self-attention", maps.encoder, read, read),
                "decoder-attention": _heads("Masked decoder self-attention", maps.decoder, fed, fed),
                "cross-attention": _heads("Cross-attention, by the token being written", maps.cross, written, read),
            }
        return {name: render(figure, format) for name, figure in figures.items()}


def _positions(table: NDArray[np.float32]) -> Figure:
    figure = Figure(figsize=(8, 3.6))
    axes = figure.subplots()
    figure.colorbar(axes.imshow(table, aspect="auto", cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none"))
    axes.set(title="Positional encoding", xlabel="feature (sines, then cosines)", ylabel="position")
    return figure


def _heads(title: str, maps: NDArray[np.float32], queries: Sequence[str], keys: Sequence[str]) -> Figure:
    """A row of pictures for each layer. In each, a row is one query's weights over the keys."""
    layers, heads = maps.shape[:2]
    figure = Figure(
        figsize=(1.6 + heads * max(1.6, 0.2 * len(keys)), 1.3 + layers * (0.4 + max(1.4, 0.2 * len(queries))))
    )
    grid = figure.subplots(layers, heads, squeeze=False)
    for (layer, head), axes in np.ndenumerate(grid):
        image = axes.imshow(maps[layer, head], cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
        axes.set_title(f"layer {layer + 1}, head {head + 1}", fontsize=9)
        axes.set_xticks(*((range(len(keys)), keys) if layer == layers - 1 else ([], [])), rotation=90, fontsize=9)
        axes.set_yticks(*((range(len(queries)), queries) if head == 0 else ([], [])), fontsize=9)
    figure.colorbar(image, ax=grid, shrink=0.8, label="weight")
    figure.suptitle(title)
    return figure
