"""The checked-in scripts and styles, as the single strings that anywidget takes."""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(\.[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function\*?|class|const) (\w+))", re.MULTILINE)


def script(entry: Path) -> str:
    """One ES module made of `entry` and everything that it imports, so that no build step is needed.

    Modules write `import { a, b } from "./other.js";` and put `export` before a function, class or const.
    Each keeps its own scope. Only `entry` has an `export default`.
    """
    names: dict[Path, str] = {}
    parts: list[str] = []

    def linked(path: Path) -> str:
        return _IMPORT.sub(
            lambda match: f"const {match[1]} = {included((path.parent / match[2]).resolve())};",
            path.read_text(encoding="utf-8"),
        )

    def included(path: Path) -> str:
        if path not in names:
            source = linked(path)
            exports = ", ".join(name for _, name in _EXPORT.findall(source))
            body = _EXPORT.sub(r"\1", source)
            names[path] = f"module{len(names)}"
            parts.append(
                f"// {path.name}\nconst {names[path]} = (() => {{\n{body}return {{ {exports} }};\n}})();"
            )
        return names[path]

    main = linked(entry)
    return "\n".join([*parts, main])


def styles(*paths: Path) -> str:
    """Several style sheets as one."""
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
