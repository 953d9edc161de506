"""All raters, across studies."""

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.rating.models import Enrolment, Rater, RaterKind
from annotation.rating.privacy import anonymise
from foundation import audit
from foundation.paging import page_of


def people(request: HttpRequest) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    enrolments = Prefetch("enrolments", Enrolment.objects.select_related("study").order_by("pk"))
    raters = Rater.objects.filter(name__icontains=search).prefetch_related(enrolments).order_by("-pk")
    return render(request, "raters/index.html", {"page": page_of(request, raters), "search": search})


@require_POST
def change_person(request: HttpRequest, pk: int) -> HttpResponse:
    rater, actor = get_object_or_404(Rater, pk=pk), audit.actor_of(request)
    if request.POST.get("kind") in RaterKind.values:
        rater.kind = request.POST["kind"]
        rater.save(update_fields=["kind"])
        audit.record(actor, f"listed a rater as {rater.kind}", rater)
    elif "anonymise" in request.POST:
        anonymise(rater, actor)
        messages.success(request, f"This rater is now {rater}. Their judgments stay.")
    return redirect("studies:people")
