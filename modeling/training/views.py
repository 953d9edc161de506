from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from foundation.audit import actor_of
from foundation.forms import errors_on
from foundation.paging import page_of
from foundation.tables.download import download
from jobs.api import submit
from modeling.systems.models import System
from modeling.systems.views import adapter_download
from modeling.training.card import record_file
from modeling.training.curves import loss_curves
from modeling.training.forms import TrainingForm
from modeling.training.hyperparameters import Hyperparameters
from modeling.training.models import TrainingRun
from modeling.training.starting import latest_jobs, plan_training


def index(request: HttpRequest) -> HttpResponse:
    long_fields = ("prompts", "training_cases", "validation_cases", "skipped_samples")
    page = page_of(request, TrainingRun.objects.select_related("system").defer(*long_fields))
    jobs = latest_jobs(list(page))
    context = {
        "page": page,
        "runs": [(run, jobs.get(run.pk)) for run in page],
        "waiting": System.objects.filter(tuned=True, adapter="", runs=None),
    }
    return render(request, "training/index.html", context)


def new(request: HttpRequest) -> HttpResponse:
    system = System.objects.filter(name=request.GET.get("system", "")).first()
    initial = {"name": system.name, "base": system.base, "evidence": system.evidence} if system else {}
    if system and (last := system.runs.first()):
        initial |= last.hyperparameters | {"dataset": last.dataset_id}
    form = TrainingForm(request.POST or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            run, work = plan_training(actor=actor_of(request), **form.cleaned_data)
            submit(work)
            return redirect(run)
    return render(request, "training/new.html", {"form": form})


def detail(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(TrainingRun.objects.select_related("system"), pk=run_id)
    steps, settings = list(run.steps.all()), Hyperparameters(**run.hyperparameters)
    context = {
        "run": run,
        "job": latest_jobs([run]).get(run.pk),
        "settings": settings,
        "curves": loss_curves(steps, settings.epochs) if steps else None,
        "epochs": [step for step in steps if step.validation_loss is not None],
    }
    return render(
        request, f"training/{'curves' if request.headers.get('HX-Request') else 'detail'}.html", context
    )


def adapter(request: HttpRequest, run_id: int) -> FileResponse:
    run = get_object_or_404(TrainingRun.objects.exclude(adapter=""), pk=run_id)
    return adapter_download(run.adapter, run.system.name)


def record(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(TrainingRun, pk=run_id)
    return download(record_file(run), f"training-run-{run.pk}", "json", "application/json")
