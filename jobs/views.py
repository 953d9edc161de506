import json
import shutil

from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from foundation import audit
from foundation.errors import UserError
from foundation.paging import page_of
from jobs import api, queues
from jobs.forms import ResumeForm
from jobs.models import Job, Queue

LOG_LINES_SHOWN = 200


def index(request: HttpRequest) -> HttpResponse:
    live = queues.live_queues()
    page = page_of(request, Job.objects.defer("settings", "versions", "result"))
    return render(
        request,
        "jobs/index.html",
        {
            "page": page,
            "any_active": any(job.is_active for job in page),
            "redis_is_up": live is not None,
            "redis_is_installed": bool(shutil.which("redis-server") or shutil.which("valkey-server")),
            "queues": [(queue, queue in (live or ())) for queue in Queue],
        },
    )


def detail(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    lines = list(job.log.order_by("-id")[:LOG_LINES_SHOWN])
    settings = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in job.settings.items()
    }
    context = {"job": job, "lines": lines, "log_is_cut": len(lines) == LOG_LINES_SHOWN}
    return render(request, "jobs/detail.html", context | {"settings": settings.items()})


def progress(request: HttpRequest, job_id: int) -> HttpResponse:
    """Polled while the job is active. When it ends, the page around it has something new to show."""
    job = get_object_or_404(Job, pk=job_id)
    if not job.is_active and request.headers.get("HX-Request"):
        return HttpResponseClientRefresh()
    unattended = job.state != "running" and not queues.has_worker(job.queue)
    host_page = request.GET.get("next") or job.get_absolute_url()
    return render(
        request, "jobs/progress.html", {"job": job, "unattended": unattended, "host_page": host_page}
    )


def log(request: HttpRequest, job_id: int) -> HttpResponse:
    lines = get_object_or_404(Job, pk=job_id).log.order_by("id")
    text = "".join(f"{line.at:%Y-%m-%d %H:%M:%S} {line.text}\n" for line in lines)
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


def download(request: HttpRequest, job_id: int) -> FileResponse:
    job = get_object_or_404(Job, pk=job_id)
    if not job.file.name or not default_storage.exists(job.file.name):
        raise Http404
    return FileResponse(job.file.open("rb"), as_attachment=True, filename=job.file_name)


@require_POST
def delete_file(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    job.file.delete(save=False)
    job.save(update_fields=["file"])
    return _record_and_return(request, job, "deleted the file of job")


@require_POST
def cancel(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    api.cancel(job)
    return _record_and_return(request, job, "cancelled job")


@require_POST
def pause(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    api.pause(job)
    return _record_and_return(request, job, "paused job")


@require_POST
def resume(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    form = ResumeForm(request.POST)
    if not form.is_valid():
        raise UserError("The spending cap must be a number of dollars, or empty for no cap.")
    if "spending_cap" in request.POST:
        Job.objects.filter(pk=job.pk).update(spending_cap=form.cleaned_data["spending_cap"])
    api.resume(job)
    return _record_and_return(request, job, "resumed job")


def _record_and_return(request: HttpRequest, job: Job, action: str) -> HttpResponse:
    audit.record(audit.actor_of(request), action, f"{job.pk}: {job.title}")
    back = request.POST.get("next", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else job)
