"""The command's exit codes as exceptions. Under MPI, every rank raises one."""


class Error(Exception):
    """A call has failed. The message names the cause and, if there is one, the remedy."""


class BadInput(Error, ValueError):
    """Wrong usage or bad input."""


class UnknownOption(BadInput, TypeError):
    """A keyword that the call does not take."""


class Failure(Error, RuntimeError):
    """Not the input's fault, such as a full disk or too little memory."""


class Stopped(Error):
    """A limit, or another rank, ended the call. Training into a file goes on if called again."""


class RankfoldWarning(UserWarning):
    """What the command prints even with --quiet."""


BY_CODE = {1: Failure, 2: BadInput, 75: Stopped}
