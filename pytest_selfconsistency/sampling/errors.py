"""Why samples could not be had. None of these is ever scored as a wrong answer."""

NO_RECORDING = "No recording matches."


class SamplingError(Exception):
    """One request failed. Its message names the cause and the fix."""


class Rejected(SamplingError):
    """The service refused this request alone, such as a filtered or overlong prompt."""


class MissingRecording(SamplingError):
    pass


class RunStopped(SamplingError):
    """No further request can succeed: a bad key, an empty account, a spent budget."""
