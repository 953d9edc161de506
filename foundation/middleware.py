from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from foundation.errors import UserError


class UserErrorMiddleware(MiddlewareMixin):
    """Shows a UserError that no form has caught as a page of its own."""

    def process_view(self, request: HttpRequest, view: object, *_: object) -> HttpResponse | None:
        """No name holds a NUL, and PostgreSQL fails on one. A rater's form is read by its own view."""
        forms = [request.GET] if getattr(view, "csrf_exempt", False) else [request.GET, request.POST]
        if any(
            "\0" in str(value)
            for value in [request.path, *(each for form in forms for each in form.values())]
        ):
            return self.process_exception(request, UserError("The request holds a NUL character."))
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, UserError):
            return None
        return render(request, "refused.html", {"reason": str(exception)}, status=400)
