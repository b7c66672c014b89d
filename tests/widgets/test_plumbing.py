import base64
import contextvars
import io
import threading

import ipywidgets
import PIL.Image

from rotlab.widgets import assets
from rotlab.widgets.panel import Panel
from rotlab.widgets.worker import Worker


def test_a_module_that_is_imported_twice_is_joined_once_and_first(tmp_path):
    (tmp_path / "a.js").write_text("export const one = 1;\nconst hidden = 0;\n")
    (tmp_path / "b.js").write_text(
        'import { one } from "./a.js";\nexport function two() { return 2 * one; }\n'
    )
    (tmp_path / "main.js").write_text(
        'import { two } from "./b.js";\nimport {\n  one,\n} from "./a.js";\nexport default { one, two };\n'
    )
    joined = assets.script(tmp_path / "main.js")
    assert "import" not in joined
    assert joined.count("export") == joined.count("const one = 1") == 1
    assert joined.index("return { one };") < joined.index("return { two };") < joined.index("export default")


def test_only_the_newest_waiting_job_runs_and_the_running_one_learns_that_it_is_stale():
    worker, started, release, log = Worker(print), threading.Event(), threading.Event(), []

    def slow():
        started.set()
        release.wait()
        log.append(worker.is_stale)

    worker.submit("preview", slow)
    started.wait()
    for number in range(3):
        worker.submit("preview", lambda number=number: log.append((number, worker.is_stale)))
    release.set()
    worker.wait()
    assert log == [True, (2, False)]


def test_a_delayed_job_gives_way_at_once():
    worker, log = Worker(print), []
    worker.submit("save", lambda: log.append("old"), delay=600)
    assert not worker.wait(0.05)
    worker.submit("save", lambda: log.append("new"))
    assert worker.wait(60)
    assert log == ["new"]


def test_jobs_run_in_the_context_that_submitted_them():
    cell, seen, worker = contextvars.ContextVar("cell"), [], Worker(print)
    cell.set(7)
    worker.submit("job", lambda: seen.append(cell.get(None)))
    worker.wait()
    assert seen == [7]


class Red(Panel):
    def picture(self):
        return PIL.Image.new("RGB", (3, 2), "red")


def test_an_error_shows_and_later_jobs_still_run():
    panel, log = Red(), []
    worker = panel.new_worker()
    worker.submit("first", lambda: 1 / 0)
    worker.submit("second", lambda: log.append("ran"))
    panel.wait()
    assert (panel.error, log) == ("ZeroDivisionError: division by zero", ["ran"])


def test_closing_refuses_work_and_closes_the_children():
    panel, slider, log = Red(), ipywidgets.IntSlider(), []
    panel.arrange([ipywidgets.HBox([slider])])
    worker = panel.new_worker()
    panel.close()
    worker.submit("late", lambda: log.append("ran"))
    worker.wait()
    assert (log, slider.comm) == ([], None)


def test_a_saved_notebook_has_a_picture():
    png = base64.b64decode(Red()._repr_mimebundle_()["image/png"])
    assert PIL.Image.open(io.BytesIO(png)).getpixel((0, 0)) == (255, 0, 0)
