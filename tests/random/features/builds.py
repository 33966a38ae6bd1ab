"""How the project asks for its device link."""

from program import Program


def optimize(program: Program) -> None:
    """The project has -rdc=true everywhere, and AUTORDC_EXPLICIT_RDC=optimize. Its sources are the oracle's."""
    program.asks_for_rdc = True
