"""`--align`. The tests make the documents from pairs, and so know which sentences belong together."""

import json
import random
import textwrap
from pathlib import Path

import pytest

from mt.corpus.alignment import lattice
from mt.corpus.alignment.sentences import align_sentences
from scripts.benchmarks.aligning import gold_groups, running_text, strict_scores, with_omissions
from tests.corpus.catalogues import kept, summary
from tests.corpus.test_misaligned import invented, table
from tests.toys import MINUTE, real_data, sets, toy_lines, write


def sentences(count, seed=0, han=False):
    stop = "。" if han else "."
    return [(f"{one.capitalize()}.", other.capitalize() + stop) for one, other in invented(count, 600, seed, han)]


PAIRS = sentences(120)


def documents(folder, pairs, names=("book.en", "book.de"), layout=lambda lines, side: lines):
    for side, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, *layout([pair[side] for pair in pairs if pair[side]], side))
    return "--source", folder / names[0], "--target", folder / names[1], "--align"


def assert_nearly(found, pairs):
    whole = set(filter(all, pairs))
    assert len(set(found) & whole) >= 0.9 * max(len(whole), len(found))


def test_merged_sentences_are_grouped_and_the_others_are_dropped_with_their_place(mt, tmp_path):
    sources, targets = (list(side) for side in zip(*PAIRS, strict=True))
    three = " ".join(sources[80:83]), " ".join(targets[80:83])
    two = " ".join(sources[20:22]), " ".join(targets[20:22])
    sources[80:83], targets[20:22] = [three[0]], [two[1]]
    del targets[49], sources[100]
    flags = "--source", write(tmp_path / "a.en", *sources), "--target", write(tmp_path / "a.de", *targets)
    write(tmp_path / "a.de", "", *targets)
    found = kept(mt, *flags, "--align", "--dropped", tmp_path / "dropped.tsv")
    assert found == [*PAIRS[:20], two, *PAIRS[22:50], *PAIRS[51:80], three, *PAIRS[83:102], *PAIRS[103:]]
    assert (tmp_path / "dropped.tsv").read_text("utf-8").splitlines()[1:] == [
        f"{PAIRS[50][0]}\t\tone_sided\t{tmp_path / 'a.en'}\t51",
        f"\t{PAIRS[102][1]}\tone_sided\t{tmp_path / 'a.de'}\t102",
    ]


def cues(lines, side):
    halves = [half for line in lines for half in textwrap.wrap(line, 30 + 5 * side)]
    return [
        f"{n + 1}\n00:{n // 60:02}:{n % 60:02},000 --> 00:{n // 60:02}:{n % 60:02},900\n{text}\n"
        for n, text in enumerate(halves)
    ]


LAYOUTS = {
    "txt": lambda lines, side: running_text(lines, "en", side),
    "wrapped.txt": lambda lines, side: textwrap.wrap(" ".join(lines), 40),
    "md": lambda lines, side: [f"- **{each[:5]}**{each[5:]}\n" for each in running_text(lines, "en", side)],
    "html": lambda lines, side: [f"<p><i>{each}</i></p>" for each in running_text(lines, "en", side)],
    "srt": cues,
}


@pytest.mark.parametrize("suffix", LAYOUTS)
def test_running_text_and_formats_give_plain_sentences(mt, tmp_path, suffix):
    pairs = with_omissions(PAIRS, 0.02)
    assert_nearly(kept(mt, *documents(tmp_path, pairs, (f"en.{suffix}", f"de.{suffix}"), LAYOUTS[suffix])), pairs)


def test_a_sentence_of_wrapped_text_has_the_line_on_which_it_begins(mt, tmp_path):
    flags = documents(tmp_path, with_omissions(PAIRS, 0.05), layout=LAYOUTS["wrapped.txt"])
    kept(mt, *flags, "--dropped", tmp_path / "dropped.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "dropped.jsonl").read_text("utf-8").splitlines()]
    assert len(rows) > 5
    for row in rows:
        lines = Path(row["file"]).read_text("utf-8").splitlines()[int(row["line"]) - 1 :]
        assert 0 <= " ".join(lines).find(row["source"] or row["target"]) < len(lines[0])


@pytest.mark.parametrize("stray", ["\u0e31", "-" * 100_000], ids=["a lone Thai vowel", "a huge line"])
def test_a_stray_line_does_not_disturb_the_others(mt, tmp_path, stray):
    assert_nearly(kept(mt, *documents(tmp_path, [*PAIRS[:30], (stray, "")])), PAIRS[:30])


def test_a_language_that_is_written_without_capitals(mt, tmp_path):
    pairs = with_omissions([(source, f"{target.lower()[:-1]} Tepic.") for source, target in PAIRS], 0.02)
    assert_nearly(kept(mt, *documents(tmp_path, pairs, layout=LAYOUTS["txt"])), pairs)


def test_the_sentences_of_a_quotation_are_paired_one_by_one(mt, tmp_path):
    def quoted(lines, side):
        return [f'"{" ".join(lines[start : start + 6])}"' for start in range(0, len(lines), 6)]

    found = kept(mt, *documents(tmp_path, PAIRS, layout=quoted))
    assert_nearly([tuple(text.strip('\u2060"') for text in pair) for pair in found], PAIRS)


def test_a_script_without_spaces(mt, tmp_path):
    pairs = with_omissions(sentences(200, han=True), 0.02)
    flags = documents(tmp_path, pairs, ("a.en", "a.zh"), lambda lines, side: running_text(lines, ("en", "zh")[side]))
    assert_nearly(kept(mt, *flags), pairs)


@pytest.mark.parametrize("names", [("en/{}.txt", "de/{}.md"), ("one/{}_en.txt", "two/{}.de.txt")])
def test_folders_are_matched_by_name(mt, tmp_path, names):
    layout = lambda lines, side: [f"{line}\n" for line in lines]  # noqa: E731
    for start, name in ((0, "a"), (40, "b"), (80, "more/c")):
        documents(tmp_path, PAIRS[start : start + 40], [each.format(name) for each in names], layout)
    source, target = (tmp_path / name.partition("/")[0] for name in names)
    others = {write(tmp_path / names[0].format("z"), "Alone."): "no_partner", write(target / "a.png", ""): "other_kind"}
    flags = "--source", source, "--target", target, "--source-lang", "en", "--target-lang", "de", "--align"
    assert kept(mt, *flags) == PAIRS
    assert summary(mt, *flags)["passed_over"] == {str(path): reason for path, reason in others.items()}


@pytest.mark.parametrize("side", [0, 1])
def test_a_missing_chapter_longer_than_the_band_does_not_derail_the_rest(monkeypatch, side):
    monkeypatch.setattr(lattice, "_FEW_CELLS", 0)
    monkeypatch.setattr(lattice, "_REACH", 25)
    pairs = sentences(700)
    sides = [[pair[0] for pair in pairs], [pair[1] for pair in pairs]]
    del sides[side][100:300]
    (groups,) = align_sentences([sides])
    found = [(sides[0][group.sources[0]], sides[1][group.targets[-1]]) for group in groups]
    assert len(set(found) ^ set(pairs[:100] + pairs[300:])) < 10


def test_unrelated_documents_give_no_pairs_and_a_warning(mt, tmp_path):
    unrelated = [(one[0], other[1]) for one, other in zip(PAIRS, sentences(240)[120:], strict=True)]
    found = summary(mt, *documents(tmp_path, unrelated))
    assert found["kept"] < 3 and any("hardly look like translations" in each for each in found["warnings"])


def test_another_corpus_tells_apart_what_lengths_cannot(mt, tmp_path):
    chance, words = random.Random(0), [(one.split()[-1], other.split()[-1]) for one, other in invented(3000, 50_000)]
    words = chance.sample(sorted(set(words)), 240)
    pairs = [
        tuple(" ".join(side) for side in zip(*words[start : start + 4], strict=True)) for start in range(0, 240, 4)
    ]
    pairs = with_omissions(pairs, 0.1)
    flags, turned = (
        documents(tmp_path, pairs),
        table(tmp_path / "words.tsv", [("de", "en"), *(each[::-1] for each in words)]),
    )
    assert len(set(kept(mt, *flags)) & set(pairs)) < 30
    assert set(kept(mt, *flags, "--corpus", turned)) >= set(filter(all, pairs))


def test_training_aligns_in_both_directions_but_not_its_validation_files(mt, tmp_path):
    flags = documents(tmp_path, [*PAIRS[:60], (PAIRS[60][0], ""), *PAIRS[61:100]])
    assert "use --align" in mt("data", *flags[:-1], expect=2).err
    _, source, _, target, _ = documents(tmp_path, [(one, other[:4]) for one, other in PAIRS[100:]], ("v.en", "v.de"))
    options = "--valid-source", source, "--valid-target", target, "--steps", 1, "--out", tmp_path / "run"
    said = mt("train", *flags[:-1], *sets(data__align=True), "--both-directions", *options, *MINUTE).err
    data = json.loads((tmp_path / "run/run.json").read_bytes())["data"]
    assert data["counts"] == {"kept": 198, "one_sided": 1} and "40 for validation" in said


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.txt", " ", "holds no text"),
        ("a.pdf", "%PDF", "pdftotext. If it is plain text, name it .txt"),
        ("a.csv", "a,b", "--corpus"),
    ],
)
def test_what_is_no_document_is_refused(mt, tmp_path, name, text, words):
    flags = "--source", write(tmp_path / name, text), "--target", write(tmp_path / "b.txt", "Ja."), "--align"
    assert words in mt("data", *flags, expect=2).err


def test_the_dev_document_of_text_and_berg(mt, tmp_path):
    folder = real_data("corpora/textberg-de-fr")
    flags = "--source", folder / "dev.de", "--target", folder / "dev.fr", "--align"
    found = [tuple(text.removeprefix("\u2060") for text in pair) for pair in kept(mt, *flags)]
    assert float(strict_scores(found, gold_groups(folder, "dev"))[-1]) > 0.87


def test_code_in_a_page_loses_its_tags(mt, tmp_path):
    pages = [
        write(
            tmp_path / f"page.{code}.html",
            *(f"<p>{line} <code>ls &lt;{n}&gt;</code></p>" for n, line in enumerate(toy_lines(f"valid.{code}"))),
        )
        for code in ("en", "de")
    ]
    pairs = mt("data", "--source", pages[0], "--target", pages[1], "--align", "--out", "-").out
    assert "ls <7>" in pairs and "code>" not in pairs
