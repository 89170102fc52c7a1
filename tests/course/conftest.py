import pytest


@pytest.fixture(autouse=True)
def own_progress(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUEDU_PROGRESS", str(tmp_path / "progress.json"))
    monkeypatch.delenv("GPUEDU_COURSE", raising=False)
