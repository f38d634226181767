import pytest

from mt.export import page


@pytest.fixture
def without_runtime(monkeypatch):
    """For what needs no browser, and so no download."""
    names = [name for _, _, taken in page.RELEASES for name in taken.values()]
    monkeypatch.setattr(page, "RELEASES", [])
    monkeypatch.setattr(page, "_download", lambda folder: [(folder / name).touch() for name in names])
