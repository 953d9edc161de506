from foundation.errors import UserError
from jobs.models import Queue
from modeling.endpoints.models import Endpoint


def find_endpoint(name: str) -> Endpoint:
    endpoint = Endpoint.objects.filter(name=name).first()
    if endpoint is None:
        known = ", ".join(Endpoint.objects.values_list("name", flat=True))
        advice = f"The endpoints are: {known}." if known else "Add one with `mmcsc endpoint add`."
        raise UserError(f"There is no endpoint “{name}”. {advice}")
    return endpoint


def queue_for(*endpoints: Endpoint | None) -> str:
    return Queue.LOCAL if any(endpoint and endpoint.local for endpoint in endpoints) else Queue.API


def require_prices(spending_cap: float | None, *endpoints: Endpoint) -> None:
    """A cap on calls that have no price would never be reached."""
    for endpoint in endpoints:
        if spending_cap is not None and not endpoint.is_priced:
            raise UserError(
                f"A spending cap needs prices, and the endpoint “{endpoint}” has none. "
                "Set them on the Endpoints page, or run without a cap."
            )
