"""The two ways that a command ends badly."""


class InputError(ValueError):
    """The data or the settings are wrong. The message says what, where and what to do. Exit 2."""


class CampaignError(RuntimeError):
    """A campaign could not go on. The message gives the cause and the remedy. Exit 1."""
