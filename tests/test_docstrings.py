import doctest
import inspect
import re

import numpy as np
import pytest

import rotlab


def public():
    for name in rotlab.__all__:
        value = getattr(rotlab, name)
        if inspect.ismodule(value):
            yield from ((f"{name}.{inner}", getattr(value, inner)) for inner in value.__all__)
        else:
            yield name, value
    for name in ("Region.circle", "Region.from_geometry", "Template.cut", "Template.save", "Template.load"):
        owner, method = name.split(".")
        yield name, getattr(getattr(rotlab, owner), method)


PUBLIC = dict(public())


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_described(name):
    section = inspect.getdoc(PUBLIC[name]).partition("Parameters\n----------\n")[2].split("\n\n")[0]
    described = {
        word for line in re.findall(r"^\S[^:\n]*", section, re.M) for word in re.findall(r"\w+", line)
    }
    assert described == set(inspect.signature(PUBLIC[name]).parameters) - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    text = inspect.getdoc(PUBLIC[name])
    example = doctest.DocTestParser().get_doctest(text, {"rotlab": rotlab, "np": np}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
