import base64
import io
from html.parser import HTMLParser

import numpy as np
import PIL.Image
import pytest

import rotlab

MARKUP = '<script>alert("x")</script> & $a^{$ {{ 7*7 }}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.words = set(), [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


def test_a_report_stands_alone_and_gives_the_figures_of_count_and_evaluate(orchard, tmp_path):
    image, trees, blocks, hits = orchard
    audit = {"quadrats": rotlab.sample_quadrats(image, hits), "truth": trees}
    page = Page(rotlab.report(image, hits, tmp_path / "trees.html", zones=blocks, **audit))
    total, south = rotlab.count(hits, **audit).iloc[0], rotlab.count(hits, blocks, **audit).iloc[2]
    assert (
        f"{total.estimate:.0f} 95% interval: {np.floor(total.low):.0f} to {np.ceil(total.high):.0f}"
        in page.text
    )
    assert f"south {south.found} {south.estimate:.0f}" in page.text
    accuracy = rotlab.evaluate(hits, trees, area=audit["quadrats"])
    assert f"{accuracy.precision:.0%} {accuracy.recall:.0%} {accuracy.f1:.2f}" in page.text
    assert f"Objects {hits.length_m.median():.1f}" in page.text
    assert len(page.addresses) == 17
    for address in page.addresses:
        kind, data = address.split(";base64,")
        assert kind.startswith("data:image/")
        assert np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(data)))).std() > 5


def test_users_text_stays_text_and_folders_stay_private(orchard, tmp_path):
    image, _, blocks, hits = orchard
    image = image.assign_attrs(source="https://host/private/scene.tif?token=secret")
    hits = hits.assign(template=np.resize([MARKUP, "é"], len(hits)))
    path = rotlab.report(
        image, hits, tmp_path / "a.html", zones=blocks.assign(name=MARKUP), title=MARKUP, notes=MARKUP
    )
    page = Page(path)
    assert "script" not in page.tags
    assert page.text.count(MARKUP) >= 8
    assert "no interval" in page.text
    assert "scene.tif" in page.text
    assert not any(word in page.text for word in ("private", "secret"))


@pytest.mark.parametrize("found", [0, 1, 5])
def test_few_hits_on_a_plain_picture(tmp_path, found):
    chip = rotlab.samples.chip(33)
    image = np.tile(np.pad(chip, 10, "edge"), (1, 5))
    page = Page(rotlab.report(image, rotlab.find(image, chip)[:found], tmp_path / "parts.html"))
    assert f"Objects {found} found" in page.text
    assert len(page.addresses) == 1 + found


def test_a_report_must_be_a_page(orchard, tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.html"):
        rotlab.report(orchard[0], orchard[3], tmp_path / "trees.pdf")
