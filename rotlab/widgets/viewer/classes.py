"""Naming, adding and removing a review's classes."""

from collections.abc import Mapping
from pathlib import Path

from ...matchers.learned.storage import MOST_CLASSES
from .review import Review
from .settings import OWN_NAMES, Loaded, read_template
from .work import UNNAMED, Work

_LONGEST_NAME = 60
# What the `template` column says of hits whose class has no name.
NO_NAMES = {"", "template", *OWN_NAMES.values()}


def label_named(classes: Mapping[int, str], name: str) -> int | None:
    """The number of the class with this name, in any case."""
    wanted = name.strip().casefold()
    return next((label for label, own in classes.items() if (own or UNNAMED).casefold() == wanted), None)


def with_class(work: Work, classes: Mapping[int, str], name: str) -> tuple[dict[int, str], int]:
    """The classes with one of this name among them, and its number. An unused first class takes the name."""
    if not isinstance(name, str):
        raise TypeError(f"A class's name must be text, not {name!r}.")
    if (label := label_named(classes, name)) is not None:
        return dict(classes), label
    name = _checked(name)
    if list(classes.values()) == [""]:
        [label] = classes
        if not work.marks and not len(work.candidates):
            return {label: name}, label
        classes = {label: _name_in_hits(work, name)}
    if len(classes) >= MOST_CLASSES:
        raise ValueError(f"A review can have {MOST_CLASSES} classes.")
    # The hits of a class that was removed may still be among the findings.
    label = int(max(*classes, work.candidates.label.max(initial=0))) + 1
    return {**classes, label: name}, label


def add_class(review: Review, name: str) -> int:
    """The number of the class of this name, which is added if there is none."""
    classes, label = with_class(review.work, review.work.classes, name)
    if classes != review.work.classes:
        review.change(classes=classes)
    return label


def load_template(review: Review, path: Path) -> None:
    """Search with a saved template. Each of its classes joins the review's class of that name."""
    template, classes, labels = read_template(path), dict(review.work.classes), []
    for name in template.classes:
        classes, label = with_class(review.work, classes, name)
        labels.append(label)
    review.configure(
        mode="loaded", loaded=Loaded(path.resolve(), template, tuple(labels or list(classes)[:1]))
    )
    review.amend(classes=classes)


def rename_class(review: Review, label: int, name: str) -> None:
    classes, name = review.work.classes, _checked(name)
    if label_named(classes, name) not in (None, label):
        raise ValueError(f"There is a class named {name!r} already.")
    if name != classes[label]:
        review.change(classes={**classes, label: name})


def remove_class(review: Review, label: int) -> None:
    """Remove a class and its objects."""
    work = review.work
    if len(work.classes) == 1:
        raise ValueError("A review needs one class. To clear it, start afresh.")
    if label in work.given.outlines.label:
        raise ValueError(f"{work.titles[label]!r} has hits from elsewhere, which stay. Reject or move them.")
    review.change(
        classes={other: name for other, name in work.classes.items() if other != label},
        marks={key: mark for key, mark in work.marks.items() if mark.outline.label != label},
    )


def _checked(name: str) -> str:
    name = name.strip()
    if name in NO_NAMES or len(name) > _LONGEST_NAME or not name.isprintable():
        raise ValueError(f"A class cannot be named {name!r}. Give a word of 1 to {_LONGEST_NAME} characters.")
    return name


def _name_in_hits(work: Work, taken: str) -> str:
    """A name for the lone class when it gets company: that of its given hits, if they have one."""
    names = [name for name in work.given.table["template"].unique() if name not in NO_NAMES]
    return names[0] if names and names[0].casefold() != taken.casefold() else UNNAMED
