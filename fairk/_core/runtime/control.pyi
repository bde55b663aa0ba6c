from collections.abc import Callable

INSTRUCTION_SETS: tuple[str, ...]

def use_instruction_set(name: str) -> None: ...

class Run:
    def __init__(self, workers: int = 1, report: Callable[[float], object] | None = None) -> None: ...
    @property
    def workers(self) -> int: ...
