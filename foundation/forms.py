from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting

from foundation.errors import UserError


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"


@contextmanager
def errors_on(form: BaseForm) -> Iterator[None]:
    """Put a UserError on the form, so that what the admin typed stays on the page."""
    try:
        yield
    except UserError as error:
        form.add_error(None, str(error))
