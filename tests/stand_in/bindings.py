"""Replays what runtime.c wrote of one process, and finds each stub or shadow that is bound to nothing."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from contents import Contents, contents, images, is_opaque


@dataclass(eq=False)
class Module:
    code: bytes
    parts: list[bytes]  # What a device link made it of.
    state: str = "open"

    @cached_property
    def held(self) -> Contents:
        """The driver links the parts itself for a GPU that is newer than all that the device link made."""
        newest = max((arch for _, arch, _ in images(self.code)), default=0)
        return contents(self.parts, newer_than=newest) | contents([self.code])

    @cached_property
    def offered(self) -> Contents:
        return contents(self.parts)

    def may_have_dropped(self, kind: str, name: str) -> bool:
        """nvlink drops what nothing uses, and nvcc's objects register it all the same."""
        return (kind, name) in self.offered or is_opaque([self.code, *self.parts])


@dataclass(frozen=True)
class Binding:
    module: Module
    kind: str
    name: str

    def is_held(self) -> bool:
        return (self.kind, self.name) in self.module.held


# The bindings of an address that the program has used.
Use = frozenset[Binding]


class Process:
    def __init__(self, trace: Path, dropped: Collection[str]) -> None:
        """`dropped` names what the link is meant to leave out. It may be registered, but not used."""
        self.trace = trace
        self.dropped = dropped
        self.modules: dict[str, Module] = {}
        self.bindings: dict[str, list[Binding]] = defaultdict(list)  # A weak stub or shadow may have several.
        self.uses: set[Use] = set()
        self.faults: list[str] = []
        for line in trace.read_text().splitlines():
            self.replay(*line.split())
        if any(module.state == "open" for module in self.modules.values()):
            self.faults.append("a module's registration never ends")

    def replay(self, call: str, *arguments: str) -> None:
        if call == "open":
            self.open(*arguments)
        elif call == "end":
            self.advance(*arguments, before="open", after="ended")
        elif call == "close":
            self.advance(*arguments, before="ended", after="closed")
        elif call == "use":
            self.use(*arguments)
        else:
            self.register(call, *arguments)

    def open(self, handle: str, part_count: str) -> None:
        paths = [self.trace.with_suffix(f".{handle}.{index}") for index in range(int(part_count) + 1)]
        code, *parts = (path.read_bytes() for path in paths)
        self.modules[handle] = Module(code, parts)

    def state(self, handle: str) -> str:
        return self.modules[handle].state if handle in self.modules else "unknown"

    def advance(self, handle: str, before: str, after: str) -> None:
        if self.state(handle) == before:
            self.modules[handle].state = after
        else:
            self.faults.append(f"a module that is {self.state(handle)} is {after}")

    def register(self, kind: str, handle: str, address: str, name: str, size: str) -> None:
        if self.state(handle) != "open":
            self.faults.append(f"{kind} {name} is registered with a module that is {self.state(handle)}")
            return
        module = self.modules[handle]
        self.bindings[address].append(Binding(module, kind, name))
        sizes = module.held.get((kind, name))
        if not sizes and name not in self.dropped and not module.may_have_dropped(kind, name):
            self.faults.append(f"{kind} {name} is registered with a module that lacks it")
        # An extern array may be declared with no size.
        if sizes and int(size) and int(size) not in sizes:
            self.faults.append(f"{kind} {name} is registered with {size} bytes, and its module has {min(sizes)}")

    def use(self, kind: str, address: str) -> None:
        """A global's destructor may come after its module is closed, with nvcc too, so closed modules count."""
        bindings = [binding for binding in self.bindings[address] if binding.kind == kind]
        self.uses.add(frozenset(bindings))
        if not bindings:
            self.faults.append(f"the program uses a {kind} that is not registered")
        elif not any(binding.is_held() or is_opaque([binding.module.code]) for binding in bindings):
            self.faults.append(f"the program uses {kind} {bindings[0].name}, which its module lacks")
