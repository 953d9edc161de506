from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from foundation.models import AuditEntry


@login_not_required
@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    """200 while the database answers, and else the usual 503. Rating does not need Redis."""
    AuditEntry.objects.exists()
    return JsonResponse({"status": "ok"})
