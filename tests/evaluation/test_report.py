import base64
import html
import json
import re
import shutil

import numpy as np
import pytest
import torch

from mt.engines.inspection import attention_maps
from mt.evaluation.report.drawing import drawing, line_chart
from mt.model.packing import Packed
from tests.toys import CPU, TOY, metrics, random_model, toy_lines, write

HOSTILE = "<script>alert(1)</script> $x$ &amp;"


def charts(page):
    return [base64.b64decode(data).decode() for data in re.findall(r"data:image/svg\+xml;base64,([\w+/=]+)", page)]


def test_drawn_attention_is_what_the_model_used():
    model, source, target = random_model(), [3, 4, 5, 6, 2], [1, 7, 8]
    maps, values, mixtures = attention_maps(model, source, target), {}, {}
    blocks = {
        "encoder": model.encoder[1].self_attention,
        "decoder": model.decoder[1].self_attention,
        "cross": model.decoder[1].cross_attention,
    }
    for name, block in blocks.items():
        block.value.register_forward_hook(lambda _, __, output, name=name: values.update({name: output}))
        block.output.register_forward_pre_hook(lambda _, inputs, name=name: mixtures.update({name: inputs[0]}))
    model(Packed.of([source], CPU), Packed.of([target], CPU))
    for name in blocks:
        weights = getattr(maps, name)
        np.testing.assert_allclose(weights.sum(-1), 1, rtol=1e-5)
        mixed = torch.einsum("hqk,khd->qhd", torch.tensor(weights[1]), values[name].unflatten(1, (2, 8))).flatten(1)
        torch.testing.assert_close(mixed, mixtures[name])
    assert maps.decoder.shape == (2, 2, 3, 3) and not np.triu(maps.decoder, 1).any()


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml")])
def test_inspect_describes_a_model_and_draws_four_pictures(mt, trained, tmp_path, format, start):
    printed = mt("inspect", trained, "--sentence", "The dog sees a cat.", "--out", tmp_path, "--format", format).out
    assert "width 64" in printed and "source pieces: ▁The ▁dog ▁sees ▁a ▁cat . </s>" in printed
    assert [path.read_bytes()[: len(start)] for path in tmp_path.glob(f"*.{format}")] == [start] * 4


def test_a_missing_font_is_named(caplog, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    monkeypatch.setattr("mt.evaluation.report.drawing.log.handlers", [caplog.handler])
    with drawing("狗"):
        assert "fonts-noto-cjk" in caplog.text


def test_a_chart_shows_names_as_typed():
    (svg,) = charts(line_chart("title", "x", {HOSTILE: [(0, 1)], "_hidden": [(1, 1)]}))
    assert f">{html.escape(HOSTILE)}<" in svg and ">_hidden<" in svg


def test_runs_are_overlaid_even_while_one_is_being_written(mt, trained, tmp_path):
    busy = shutil.copytree(trained, tmp_path / "<b>busy")
    with (busy / "metrics.jsonl").open("a") as file:
        last = metrics(trained, "valid")[-1]
        damaged = [last | {key: "text"} for key in last] + [
            {name: last[name] for name in last.keys() - {key}} for key in last
        ]
        file.writelines(json.dumps(entry) + "\n" for entry in damaged)
        file.write('{"event": "valid"}\n{"event": "tra')
    assert f"{len(damaged) + 1} damaged lines" in mt("report", trained, busy, "--out", tmp_path / "page.html").err
    page = (tmp_path / "page.html").read_text("utf-8")
    assert len(charts(page)) == 6 and all("&lt;b&gt;busy" in svg for svg in charts(page))
    assert "<b>busy" not in page and "width: 64" in page and "http" not in page.replace("http-equiv", "")


def test_an_evaluation_marks_differences_and_keeps_text_as_text(mt, tmp_path):
    first, second = toy_lines("test.de"), toy_lines("test.de")
    first[3], second[5] = HOSTILE, second[5].replace("Hunde", "Wölfe")
    files = "--hyp", write(tmp_path / "first", *first), "--hyp", write(tmp_path / "second", *second)
    page = mt("report", "--ref", TOY / "test.de", "--source", TOY / "test.en", *files, "--out", "-").out
    improved, worsened = page.split("Most worsened")
    assert "Line 4:" in improved and "<del>Hunde</del>" in worsened and "<ins>Wölfe</ins>" in worsened
    assert "<script" not in page and HOSTILE in html.unescape(re.sub("</?(del|ins)>", "", page))
