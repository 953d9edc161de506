"""The tables that are computed from judgments. Only this package imports pandas and scipy."""
