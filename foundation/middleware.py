from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from foundation.errors import UserError


class UserErrorMiddleware(MiddlewareMixin):
    """Shows a UserError that no form has caught as a page of its own."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, UserError):
            return None
        return render(request, "refused.html", {"reason": str(exception)}, status=400)
