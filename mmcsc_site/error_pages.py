"""The pages for a request that failed. None of them needs the database."""

import sys

from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from mmcsc_site.outages import explain_outage


def error_page(status: int, title: str, advice: str) -> HttpResponse:
    page = render_to_string("errors/error.html", {"title": title, "advice": advice, "status": status})
    return HttpResponse(page, status=status, headers={"Cache-Control": "no-store"})


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        advice = "Whoever runs this server can allow it by setting MMCSC_URL to the address."
        return error_page(400, "The server does not answer to this address", advice)
    if isinstance(exception, RequestDataTooBig):
        return error_page(413, "That is too large", "The form holds too much text. Nothing was saved.")
    return error_page(400, "The request could not be read", "Nothing was saved. Go back and try again.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(403, "This page is not open to you", "If you are a rater, open your invite link again.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "If you followed a link from a message, check that the whole address was copied."
    return error_page(404, "There is no such page", advice)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "Nothing was saved. Go back, reload the page and send it again. This site needs cookies."
    return error_page(403, "The form has expired", advice)


def server_error(request: HttpRequest) -> HttpResponse:
    if reason := explain_outage(sys.exception()):
        response = error_page(503, "The study is unavailable for now", reason)
        response["Retry-After"] = "5"
        return response
    advice = "The fault is in the server, and its log has the details. Earlier work is safe."
    return error_page(500, "Something went wrong", advice)
