"""Chooses a program's files, which of them may share device code, and their features."""

from collections.abc import Collection
from random import Random

import features
from features import Feature
from program import Program, Unit
from scene import Scene

APP = "app"


class Generator:
    def __init__(self, rng: Random, only: Collection[str]) -> None:
        """`only` names the features to choose from. If it is empty, all are."""
        self.rng, self.only, self.program = rng, only, Program()

    def generate(self) -> Program:
        file_count = self.rng.choices([2, 3, 4, 5], [2, 6, 3, 1])[0]  # compile time is nearly all per file
        if self.sometimes(0.12, features.builds.optimize):
            self.program.features.append(features.builds.optimize.__name__)
            features.builds.optimize(self.program)
        # A project that asks for rdc has no claim to what plain nvcc gives a kernel.
        barred = features.FOR_GUESSED_PAIRS if self.program.asks_for_rdc else []
        pairs = [feature for feature in features.FOR_PAIRS if feature not in barred]
        if self.sometimes(0.27, *pairs):
            self.add_pair(self.rng.choice(self.allowed(pairs)))
            file_count -= 2
        bystander_count = min(self.rng.choices([0, 1, 2], [6, 4, 1])[0], max(file_count - 2, 0))
        scenes = [self.add_group(size) for size in self.group_sizes(file_count - bystander_count)]
        scenes += [self.add_bystander() for _ in range(bystander_count)]
        if scenes and self.sometimes(0.35, features.edits.edit):
            self.add(features.edits.edit, self.rng.choice([scenes[0], *scenes]))
        self.rng.shuffle(self.program.steps)
        return self.program

    def allowed(self, pool: Collection[Feature]) -> list[Feature]:
        return [feature for feature in pool if not self.only or feature.__name__ in self.only]

    def sometimes(self, odds: float, *pool: Feature) -> bool:
        """A feature that was asked for by name always comes."""
        return bool(self.allowed(pool)) if self.only else self.rng.random() < odds

    def add(self, feature: Feature, scene: Scene) -> None:
        self.program.features.append(feature.__name__)
        steps = len(self.program.steps)
        feature(scene)
        if feature in features.MAY_DECLINE and len(self.program.steps) == steps:
            self.program.features.pop()

    def add_some(self, pool: list[Feature], count: int, scene: Scene) -> None:
        allowed = self.allowed(pool)
        for feature in self.rng.choices(allowed, k=count) if allowed else []:
            self.add(feature, scene)

    def group_sizes(self, file_count: int) -> list[int]:
        if file_count < 2:
            return []
        if file_count < 4 or self.rng.random() < 0.4:
            return [file_count]
        first = self.rng.randint(2, file_count - 2)
        return [first, file_count - first]

    def add_group(self, size: int) -> Scene:
        start = len(self.program.units)
        binary = f"libgroup{start}.so" if self.rng.random() < 0.25 else APP
        units = [Unit(f"part{start + i}", binary, passive=i > 0 and self.rng.random() < 0.3) for i in range(size)]
        self.program.units += units
        scene = Scene(self.rng, self.program, units, chaining=self.rng.choice([0, 0.3, 0.7]))
        # Many features find bad interactions. Few keep one join from hiding that another is missing.
        self.add_some(features.FOR_GROUPS, self.rng.choice([1, 2, 2, 3, 4, 6, 9, 12]), scene)
        if self.sometimes(0.3, features.variables.same_named_statics):
            self.add(features.variables.same_named_statics, scene)
        self.add(features.functions.plain, scene)
        return scene

    def add_bystander(self) -> Scene:
        binary = self.rng.choice([APP, self.rng.choice(self.program.units).binary])
        unit = Unit(f"bystander{len(self.program.units)}", binary, bystander=True)
        self.program.units.append(unit)
        return self.fill_bystander(unit)

    def fill_bystander(self, unit: Unit) -> Scene:
        scene = Scene(self.rng, self.program, [unit], chaining=0.5)
        self.add_some([features.variables.same_named_statics], 1, scene)
        self.add_some(features.SELF_CONTAINED, self.rng.randint(0, 4), scene)
        self.add(features.functions.plain, scene)
        return scene

    def add_pair(self, feature: Feature) -> None:
        """Two files that plain nvcc builds, and between which something may seem to cross."""
        is_guessed = feature in features.FOR_GUESSED_PAIRS
        are_bystanders = feature not in features.FOR_CROSSING_PAIRS
        units = [Unit(f"pair{i}", APP, bystander=are_bystanders, may_be_guessed=is_guessed) for i in range(2)]
        self.program.units += units
        scene = Scene(self.rng, self.program, units, chaining=0)
        self.add(feature, scene)
        if is_guessed:
            namesakes = [*features.NAMESAKES, features.unrelated.copies_that_stand_alone]
            self.add_some(namesakes, self.rng.randint(0, 1), scene)
        if feature in features.FOR_CROWDED_PAIRS:
            for unit in units:
                self.fill_bystander(unit)
