"""The one error that reading or writing a report or a baseline raises."""


class ReportError(Exception):
    """Its message is for the user: what happened, and what to do next."""
