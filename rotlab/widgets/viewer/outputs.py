"""What the viewer writes on request: the hits, the template and the report."""

import math
import os
from pathlib import Path

from ...io.tables.columns import REJECTED
from ...io.writing.results import write
from ...survey.reporting import report
from .session import Session
from .tables import ROW_COLUMNS, counted_table, table_of


def export(session: Session, path: str | os.PathLike[str]) -> Path:
    if session.saver and Path(path).expanduser().resolve() == session.saver.file.path:
        raise ValueError(f"{path} holds the review, with its rejected hits. Export to another name.")
    with session.review.lock:
        hits, coverage = table_of(session.review), session.review.work.findings.coverage
    hits = hits[hits["status"] != REJECTED].drop(columns=ROW_COLUMNS).reset_index(drop=True)
    written = write(hits, path)
    partly = f", from {math.floor(100 * coverage)}% of the image" if coverage < 1 else ""
    session.canvas.notice = f"Exported {len(hits):,} to {path}{partly}"
    return written


def save_template(session: Session, path: Path) -> Path:
    template = session.review.work.findings.template
    if template is None:
        raise ValueError("There is no template yet. Mark an example first.")
    if isinstance(template, dict):
        raise ValueError("Only Similar mode makes one template of several classes. Switch to it, then save.")
    template.save(path)
    session.canvas.notice = f"Saved the template to {path}"
    return path


def write_report(session: Session, path: str | os.PathLike[str], **options: str | None) -> Path:
    with session.review.lock:
        work, hits = session.review.work, counted_table(session.review)
    audit = work.fitting_audit
    if audit and not audit.is_complete:
        raise ValueError("Check every quadrat of the audit before writing the report.")
    tables = audit.tables(work.view, work.titles) if audit else {}
    written = report(session.image, hits, path, **tables, **options)
    session.canvas.notice = f"Wrote the report to {path}"
    return written
