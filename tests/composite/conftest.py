import pytest

from grabseg.composite import stack


@pytest.fixture(params=["in memory", "streamed"])
def either_size(request, monkeypatch):
    """Runs a test again as if its frames were large: reduced twice, and never kept decoded."""
    if request.param == "streamed":
        monkeypatch.setattr(stack, "_REDUCED_FRAME_PIXELS", 10_000)
        monkeypatch.setattr(stack, "_KEPT_BYTES", 0)
