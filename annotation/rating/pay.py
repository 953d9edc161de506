"""What raters earn. Sums are exact decimals."""

from decimal import Decimal

from annotation.rating.models import Enrolment

CENT = Decimal("0.01")


def earned(enrolment: Enrolment) -> Decimal:
    """Each answer once, gold items and repeats too. Practice, skips and identical pairs earn nothing."""
    return enrolment.study.pay_rate * enrolment.answered


def exact(amount: Decimal) -> Decimal:
    """With two decimals, or as many more as it takes to lose nothing."""
    return amount.quantize(CENT) if amount == amount.quantize(CENT) else amount.normalize()


def money(amount: Decimal, currency: str) -> str:
    return f"${exact(amount):,}" if currency == "USD" else f"{exact(amount):,} {currency}"
