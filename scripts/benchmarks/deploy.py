"""The exported page of a ten-minute model in Chromium, beside the model's own greedy `--raw` translations.

A time is the CPU time of the page's one thread, from a sentence of 20 words being put in until its translation shows.
"""

import gzip
import operator
import statistics

import mt
from scripts.benchmarks.browser import PHONE, chromium, hosted, typed, visit
from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import empty


def deploying(bench, model=None):
    model = model or bench.run("multi30k", 600, config="configs/multi30k-en-de.yaml").model
    sources, references = bench.texts("multi30k", "test")
    timed = [line for line in bench.texts("multi30k", "valid")[0] if len(line.split()) == 20]
    expected = mt.Translator.load(model, threads=1, raw=True, beam=1).translate(sources)
    rows = [
        [
            "`mt translate --raw --beam 1`",
            "",
            "",
            "",
            f"{bench.scores('multi30k', expected, references)['bleu']:.2f}",
            "",
        ]
    ]
    with chromium() as browser:
        for quantization in ("fp32", "int8"):
            empty(site := bench.work / f"page-{quantization}")
            bench.mt("export", model, "--format", "onnx", "--quantization", quantization, "--out", site, "--threads", 1)
            with hosted(site) as url, browser.new_page(**PHONE) as page:
                visit(page, url)
                times = [milliseconds(page, line) for line in timed]
                lines = typed(page, "\n".join(sources)).split("\n")
            same = list(map(operator.eq, lines, expected))
            rows.append([
                f"Page, {quantization}", megabytes(map(size, site.glob("onnx/*"))), sum(same[:100]), sum(same),
                f"{bench.scores('multi30k', lines, references)['bleu']:.2f}",
                f"{statistics.median(times):.0f} ms, at most {max(times):.0f}",
            ])  # fmt: skip
    print_table(["", "Weights", "Same of the first 100", f"Same of {len(sources):,}", "BLEU", "20 words"], rows)
    runtime = [path.read_bytes() for path in site.glob("runtime/*")]
    zipped = megabytes(len(gzip.compress(content)) for content in runtime)
    print(f"\nThe runtime adds {megabytes(map(len, runtime))}, or {zipped} from a host that uses gzip.")


def milliseconds(page, line):
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    typed(page, line)
    metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
    session.detach()
    return 1000 * metrics["TaskDuration"]


def size(path):
    return path.stat().st_size


def megabytes(sizes):
    return f"{sum(sizes) / 1e6:.1f} MB"
