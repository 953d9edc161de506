from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from foundation import audit
from foundation.forms import errors_on
from foundation.paging import page_of
from mmcsc_site.backup.create import back_up_to_shelf, shelf
from mmcsc_site.backup.restore import is_in_use, restore


@dataclass(frozen=True)
class Shelved:
    name: str
    made: datetime
    size: int

    @property
    def occasion(self) -> str:
        return self.name.removesuffix(".zip").split("-", 4)[-1].replace("-", " ").capitalize()


class RestoreForm(forms.Form):
    file = forms.FileField(label="Backup file", widget=forms.FileInput({"accept": ".zip"}))
    replace = forms.BooleanField(label="Replace everything that this installation holds now")


def _shelved() -> dict[str, Path]:
    return {path.name: path for path in sorted(shelf().glob("mmcsc-*.zip"), reverse=True)}


def _find(name: str) -> Path:
    if path := _shelved().get(name):
        return path
    raise Http404


def backups(request: HttpRequest) -> HttpResponse:
    form = RestoreForm(request.POST, request.FILES) if request.method == "POST" else RestoreForm()
    if not is_in_use():
        del form.fields["replace"]
    if form.is_valid():
        upload, replace = form.cleaned_data["file"], form.cleaned_data.get("replace", False)
        with errors_on(form):
            restored = restore(upload, upload.name, audit.actor_of(request), replace=replace)
            messages.success(request, f"Restored {restored.manifest}. Sign in as one of its admins.")
            return redirect("accounts:login")
    shelved = [
        Shelved(name, datetime.fromtimestamp(path.stat().st_mtime, UTC), path.stat().st_size)
        for name, path in _shelved().items()
    ]
    return render(request, "backup/backups.html", {"page": page_of(request, shelved, 15), "form": form})


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    path = back_up_to_shelf("on-request")
    audit.record(audit.actor_of(request), "made a backup", path.name)
    messages.success(request, "The backup is made. Download it, and keep it away from this machine.")
    return redirect("backup:list")


@require_safe
def download(request: HttpRequest, name: str) -> FileResponse:
    return FileResponse(_find(name).open("rb"), as_attachment=True)


@require_POST
def delete(request: HttpRequest, name: str) -> HttpResponse:
    _find(name).unlink()
    audit.record(audit.actor_of(request), "deleted a backup", name)
    return redirect("backup:list")
