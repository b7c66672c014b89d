"""What the page asks of the kernel."""

from pathlib import Path
from typing import Any

import shapely

from ...tiling.window import Window
from . import outputs
from .audit import Seen
from .choosing import TEMPLATE_SUFFIXES, listing
from .classes import add_class, load_template, remove_class, rename_class
from .outlines import Outline
from .review import Review
from .review_file import unused_path
from .session import Session

type Request = dict[str, Any]

_WRITERS = {"export": outputs.export, "saveTemplate": outputs.save_template, "report": outputs.write_report}


class Requests:
    """Each that has a `number` changes something, and is answered with the review as it then stands."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._written: set[Path] = set()

    def answer(self, request: Request) -> None:
        session, reply = self._session, {}
        if "number" not in request:
            self._tell(request)
            return
        if request["kind"] == "threshold":  # these come in floods, and are answered when the slider rests
            with session.review.lock:
                session.answered[request["view"]] = request["number"]
                session.set_threshold(float(request["value"]))
            return
        try:
            reply = self._act(request) or {}
        finally:  # if it was refused, the page must take back what it has drawn already
            with session.review.lock:
                session.answered[request["view"]] = request["number"]
                session.publish(is_whole=request["kind"] == "hello", view=request["view"], **reply)

    def _tell(self, request: Request) -> None:
        canvas = self._session.canvas
        match request["kind"]:
            case "list":
                canvas.send(listing(request["name"], TEMPLATE_SUFFIXES) | {"view": request["view"]})
            case "consider":
                with self._session.review.lock:
                    self._session.searcher.anticipate(Outline.from_numbers(request["pose"]))
            case "suggest":
                name = unused_path(Path(request["name"])).name
                canvas.send(
                    {"kind": "suggestion", "view": request["view"], "asked": request["name"], "name": name}
                )
            case _:
                canvas.answer(request)

    def _act(self, request: Request) -> dict[str, Any] | None:
        session = self._session
        match request["kind"]:
            case "hello":
                pass
            case "mark":
                replacing = request["replacing"] and Outline.from_numbers(request["replacing"])
                session.mark(Outline.from_numbers(request["pose"]), replacing)
            case "addAt":
                return {"select": session.add_at(Outline.from_numbers(request["pose"]))}
            case "addClass":
                with session.editing() as review:
                    return {"label": add_class(review, request["name"])}
            case "undo":
                return {"focus": session.undo()}
            case "stop":
                session.stop()
            case "search":
                session.search_again()
            case "afresh":
                session.start_afresh()
            case "audit":
                session.start_audit(request["count"])
            case "look":
                session.canvas.visible = Window(*request["visible"])
                session.restretch(request["bands"], request["contrast"])
            case "saveReview":
                session.keep_in(_path_in(request))
            case kind if kind in _WRITERS:
                path = _path_in(request)
                if path.exists() and path.resolve() not in self._written:
                    raise FileExistsError(f"{path} exists already. Choose another name.")
                self._written.add(_WRITERS[kind](session, path).resolve())
            case _:
                with session.editing() as review:
                    _edit(review, request)
        return None


def _edit(review: Review, request: Request) -> None:
    outlines = [Outline.from_numbers(pose) for pose in request.get("poses", ())]
    match request["kind"]:
        case "judge":
            review.judge(outlines, request["status"])
        case "classify":
            review.classify(outlines, request["label"])
        case "renameClass":
            rename_class(review, request["label"], request["name"])
        case "removeClass":
            remove_class(review, request["label"])
        case "configure":
            review.configure(**request["changes"])
        case "loadTemplate":
            load_template(review, _path_in(request))
        case "area" | "patch" as kind:
            shape = shapely.Polygon([(col, row) for row, col in request["corners"]])
            (review.add_area if kind == "area" else review.add_patch)(shape)
        case "clearAreas":
            review.change(areas=())
        case "clearPatches":
            review.change(patches=())
        case "quadrat" if audit := review.work.fitting_audit:
            objects = [Seen(*one) for one in request["objects"]]
            review.change(audit=audit.corrected(request["quadrat"], objects, request["isChecked"]))


def _path_in(request: Request) -> Path:
    if not (name := request["name"].strip()):
        raise ValueError("Give the file a name.")
    return Path(name).expanduser()
