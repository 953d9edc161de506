from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.corpus.models import Dataset
from foundation.models import AuditEntry
from foundation.paging import page_of
from jobs.models import ACTIVE, Job
from mmcsc_site.home.pipeline import next_step, pipeline

JOBS_SHOWN = 3


def home(request: HttpRequest) -> HttpResponse:
    steps = pipeline()
    demo = Dataset.objects.filter(is_demo=True).first()
    context = {
        "steps": steps,
        "next": next_step(steps),
        "demo": demo,
        "demo_studies": demo.studies.order_by("-status", "-pk") if demo else (),
        "jobs": Job.objects.filter(status__in=ACTIVE).order_by("pk")[:JOBS_SHOWN],
    }
    return render(request, "site/home.html", context)


def audit_log(request: HttpRequest) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    fields = ("actor", "action", "subject", "detail")
    entries = AuditEntry.objects.filter(
        Q(*((f"{name}__icontains", search) for name in fields), _connector=Q.OR)
    )
    return render(request, "site/audit.html", {"page": page_of(request, entries), "search": search})
