"""A pytest plugin for an environment without the extras: a test that fails for want of one is skipped.

Only `scripts/lowest-versions.sh` loads it, so that a missing extra fails everywhere else.
"""

import re

import pytest

_MODULES = (
    "ctranslate2|fastapi|huggingface_hub|libretranslatepy|onnx|onnxruntime|peft|playwright|psutil|starlette"
    "|tensorboard|transformers|uvicorn"
)
_LACKS_AN_EXTRA = re.compile(rf"No module named '(?:{_MODULES})'|pip install \\?'mt-trainer\[[\w,]+\]")


def _skipped_without_its_extra(report):
    errors = (line for line in report.longreprtext.splitlines() if line.startswith("E "))
    if report.failed and (lack := _LACKS_AN_EXTRA.search("\n".join(errors))):
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"needs an extra: {lack[0]}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skipped_without_its_extra((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skipped_without_its_extra((yield))
