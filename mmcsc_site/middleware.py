from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat

from mmcsc_site.error_pages import error_page

View = Callable[[HttpRequest], HttpResponse]


def limit_request_size(get_response: View) -> View:
    """Refuses a large request by its stated length, before any of it is read. Only admins upload."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = int(request.META.get("CONTENT_LENGTH") or 0)
        if length > settings.MAX_REQUEST_BYTES:
            if not request.user.is_authenticated:
                return _too_large(settings.MAX_REQUEST_BYTES, "To upload a file, sign in first.")
            if length > settings.MAX_ADMIN_REQUEST_BYTES:
                return _too_large(settings.MAX_ADMIN_REQUEST_BYTES, "Use the mmcsc command for this file.")
        return get_response(request)

    return middleware


def _too_large(limit: int, advice: str) -> HttpResponse:
    return error_page(413, "That is too large", f"The limit is {filesizeformat(limit)}. {advice}")
