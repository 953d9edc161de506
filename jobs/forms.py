from django import forms


class SpendingCapField(forms.FloatField):
    def __init__(self) -> None:
        super().__init__(
            label="Spending cap ($)",
            required=False,
            min_value=0,
            help_text="The job pauses once it has cost this much. Leave it empty for no cap.",
        )


class ResumeForm(forms.Form):
    spending_cap = SpendingCapField()
