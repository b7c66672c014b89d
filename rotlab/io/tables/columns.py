"""rotlab's own columns, and their values however a person or a spreadsheet spelled them."""

from typing import Any

import pandas as pd

# What every table of hits has had since the first release, and what a georeferenced image adds.
NUMBER_COLUMNS = ("row", "col", "angle", "size_ratio", "score", "visible")
MAP_COLUMNS = ("x", "y", "lon", "lat", "heading", "length_m", "width_m")
# Files of the first release lack these.
FOOTPRINT_COLUMNS = ("height", "width", "is_round")
# The standard errors that edge templates add.
ERROR_COLUMNS = ("row_se", "col_se", "angle_se")
FLAG_COLUMNS = ("is_round", "is_example", "has_front")
# The columns that may name the class of a label or an example, in any case.
CLASS_COLUMNS = ("class", "label")
OWN_COLUMNS = {*NUMBER_COLUMNS, *MAP_COLUMNS, *FOOTPRINT_COLUMNS, *FLAG_COLUMNS, "template", "status"}

STATUSES = UNREVIEWED, ACCEPTED, REJECTED, ADDED = "unreviewed", "accepted", "rejected", "added"
_STATUS_WORDS = {word: word for word in STATUSES} | {"": UNREVIEWED, "accept": ACCEPTED, "reject": REJECTED}
# Excel saves flags in its own language.
_FLAG_WORDS = {
    word: flag
    for flag, words in (
        (True, "true t yes y 1 1.0 wahr vrai verdadero verdadeiro vero waar"),
        (False, "false f no n 0 0.0 falsch faux falso onwaar"),
    )
    for word in words.split()
}


def with_own_names(table: Any) -> Any:
    """The table with rotlab's columns named as rotlab names them, and the user's as they are."""
    names: dict[Any, str] = {}
    for heading in table.columns:
        plain = "_".join(str(heading).lower().split())
        if plain in OWN_COLUMNS and plain not in table.columns and plain not in names.values():
            names[heading] = plain
    return table.rename(columns=names)


def statuses_of(table: pd.DataFrame, *, may_be_foreign: bool = False) -> pd.Series:
    """One of `STATUSES` for each row. With `may_be_foreign`, a column without any of them is no review."""
    table = with_own_names(table)
    words = _words(table["status"]) if "status" in table else pd.Series("", table.index)
    statuses = words.map(_STATUS_WORDS)
    if may_be_foreign and statuses[words != ""].isna().all():
        return pd.Series(UNREVIEWED, table.index)
    _refuse_unknown(table, "status", statuses.isna(), f"Use {', '.join(STATUSES)}, or rename that column.")
    return statuses


def flags_of(table: pd.DataFrame, name: str) -> pd.Series:
    """A column as True, False and, where it is blank or absent, NA."""
    if name not in table:
        return pd.Series(pd.NA, table.index, "boolean")
    if table[name].dtype == bool:
        return table[name].astype("boolean")
    words = _words(table[name])
    flags = words.map(_FLAG_WORDS)
    _refuse_unknown(table, name, flags.isna() & (words != ""), "Use true or false.")
    return flags.astype("boolean")


def _words(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("").str.strip().str.lower()


def _refuse_unknown(table: pd.DataFrame, name: str, is_unknown: pd.Series, advice: str) -> None:
    if is_unknown.any():
        place = int(is_unknown.argmax())
        raise ValueError(f"Feature {place + 1} has the {name} {str(table[name].iloc[place])!r}. {advice}")
