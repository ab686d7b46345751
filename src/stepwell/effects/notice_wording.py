"""The wording of failure notices and of requests for approval."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepwell.core.phrases import count
from stepwell.core.status import Status
from stepwell.core.view import timestamp
from stepwell.resources.approvals.store import ApprovalRow
from stepwell.resources.executions.rows import (
    JobRow,
    RunRow,
)
from stepwell.resources.incidents.store import IncidentRow
from stepwell.resources.incidents.views import link_to
from stepwell.resources.jobs.views import processing_time
from stepwell.resources.notifications.store import NoticeRow

_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class Wording:
    subject: str
    body: str
    link: str


def word_for_jobs(notice: NoticeRow, jobs: Sequence[JobRow], public_url: str) -> Wording:
    """Word a notice about failed jobs, which are given newest first.

    An e-mail leaves out the errors' messages, since they may quote an input.
    """
    links = [f"{public_url}/jobs/{job.id}" for job in jobs]
    with_message = notice.channel != "email"
    paragraphs = [
        _paragraph(job, link, with_message) for job, link in zip(jobs, links, strict=True)
    ]
    if more := notice.failures - len(jobs):
        paragraphs.append(f"And {count(more, 'earlier failure')}.")
    if notice.is_digest:
        subject = f"{count(notice.failures, 'job attempt')} failed and led to a retry"
    else:
        verb = "expired" if jobs[0].status is Status.EXPIRED else "failed"
        subject = f"Job {jobs[0].subject} {verb} on attempt {jobs[0].attempt}"
    return Wording(subject, "\n\n".join(paragraphs), links[0])


def word_for_run(notice: NoticeRow, run: RunRow, public_url: str) -> Wording:
    assert run.error, "notices are about failures"
    assert run.finished_at
    link = f"{public_url}/runs/{run.id}"
    lines = [
        f"{run.subject}: {run.status} ({run.error.code})",
        run.error.message[:_LONGEST_MESSAGE] if notice.channel != "email" else "",
        f"Ended: {timestamp(run.finished_at)}",
        link,
    ]
    verb = "expired" if run.status is Status.EXPIRED else "failed"
    return Wording(f"A run of {run.subject} {verb}", "\n".join(filter(None, lines)), link)


def word_for_incident(notice: NoticeRow, incident: IncidentRow, public_url: str) -> Wording:
    link, cause = link_to(public_url, incident.id), incident.cause
    subject = f"{cause.headline}: {incident.kind}/{incident.name}"
    lines = [
        f"{subject} ({incident.error.code})",
        incident.error.message[:_LONGEST_MESSAGE] if notice.channel != "email" else "",
        f"Since: {timestamp(incident.opened_at)}",
        "It stays open until someone acts."
        if cause.needs_operator
        else "It resolves itself at the next success. Until then, no more is sent about it.",
        link,
    ]
    return Wording(subject, "\n".join(filter(None, lines)), link)


def word_for_approval(approval: ApprovalRow, public_url: str) -> Wording:
    link, ends = f"{public_url}/approvals", approval.expires_at
    paragraphs = [
        approval.request,
        f"stepwell approve {approval.id}\nstepwell reject {approval.id}",
        f"It waits until {timestamp(ends)}." if ends else "",
        link,
    ]
    subject = f"A run of {approval.automation} waits for your approval"
    return Wording(subject, "\n\n".join(filter(None, paragraphs)), link)


def _paragraph(job: JobRow, link: str, with_message: bool) -> str:
    assert job.error, "notices are about failures"
    assert job.finished_at
    time = processing_time(job)
    took = time.basis if time.seconds is None else f"{time.seconds:g} s ({time.basis})"
    lines = [
        f"{job.subject}, attempt {job.attempt}: {job.status} ({job.error.code})",
        job.error.message[:_LONGEST_MESSAGE] if with_message else "",
        f"Ended: {timestamp(job.finished_at)}",
        f"Processing time: {took}",
        f"Retried as job {job.child_id}." if job.child_id else "No retry follows.",
        link,
    ]
    return "\n".join(filter(None, lines))
