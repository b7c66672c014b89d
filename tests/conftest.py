import dask
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=20,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def no_computing():
    """A context in which any Dask computation fails."""

    def refuse(*_, **__):
        raise AssertionError("something was computed while a graph was built")

    return lambda: dask.config.set(scheduler=refuse)
