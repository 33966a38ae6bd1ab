"""Chooses a program's files, which of them may share device code, and their features."""

from collections.abc import Collection
from random import Random

import features
from features import Feature
from program import APP, Program, Unit
from scene import Scene

# For each shared library, the earlier ones that it is linked against.
LAYOUTS = [
    [[]],
    [[]],
    [[]],
    [[], []],
    [[], [0]],
    [[], [0]],
    [[], [0], [1]],
    [[], [0], [0, 1]],
    [[], [0], [0]],
    [[], [0], [0]],
]

# Many features find bad interactions. Few keep one join from hiding that another is missing.
FEATURE_COUNTS = [1, 2, 2, 3, 4, 6, 9, 12]


class Generator:
    def __init__(self, rng: Random, only: Collection[str]) -> None:
        """`only` names the features to choose from. If it is empty, all are."""
        self.rng, self.only, self.program = rng, only, Program()

    def generate(self, shared: bool) -> Program:
        """With `shared`, device code is sure to cross from a shared library."""
        if self.sometimes(0.12, features.builds.optimize):
            self.program.features.append(features.builds.optimize.__name__)
            features.builds.optimize(self.program)
        self.program.borrows = shared or self.sometimes(0.25)
        scenes = self.add_split_scenes() if self.program.borrows else self.add_whole_scenes()
        if scenes and self.sometimes(0.35, features.edits.edit):
            self.add(features.edits.edit, self.rng.choice([scenes[0], *scenes]))
        self.rng.shuffle(self.program.steps)
        return self.program

    def add_whole_scenes(self) -> list[Scene]:
        file_count = self.rng.choices([2, 3, 4, 5], [2, 6, 3, 1])[0]  # compile time is nearly all per file
        # A project that asks for rdc has no claim to what plain nvcc gives a kernel.
        barred = features.FOR_GUESSED_PAIRS if self.program.asks_for_rdc else []
        pairs = [feature for feature in features.FOR_PAIRS if feature not in barred]
        if self.sometimes(0.27, *pairs):
            self.add_pair(self.rng.choice(self.allowed(pairs)))
            file_count -= 2
        bystander_count = min(self.rng.choices([0, 1, 2], [6, 4, 1])[0], max(file_count - 2, 0))
        scenes = [self.add_group(size) for size in self.group_sizes(file_count - bystander_count)]
        return scenes + [self.add_bystander() for _ in range(bystander_count)]

    def add_split_scenes(self) -> list[Scene]:
        scene = Scene(self.rng, self.program, self.add_libraries(), chaining=self.rng.choice([0, 0.3, 0.7]))
        odds_of_dc = 0 if self.program.asks_for_rdc else self.rng.choice([0, 0, 0, 0, 0.5, 1])
        for unit in scene.units:
            if scene.chance(odds_of_dc) and scene.agrees_on_rdc_macro(True):
                unit.prebuilt = unit.passive and scene.chance()
                unit.asks_for_rdc = not unit.prebuilt
        has_pointers = self.program.lends_all == set(self.program.binaries()) - {APP} and scene.chance(0.8)
        barred = features.WITHIN_ONE_BINARY + features.WITH_POINTERS
        pool = [feature for feature in features.FOR_GROUPS if feature not in barred]
        if has_pointers:
            pool += 3 * features.WITH_POINTERS
        self.fill_group(scene, pool)
        self.add(features.functions.call_into_a_library, scene)
        return [scene, self.add_bystander()] if scene.chance(0.15) else [scene]

    def add_libraries(self) -> list[Unit]:
        """Returns their files, after the program's own."""
        rng, links, layout = self.rng, self.program.links, self.rng.choice(LAYOUTS)
        libraries = [f"liblayer{i}.so" for i in range(len(layout))]
        for library, needed in zip(libraries, layout, strict=True):
            links[library] = [libraries[i] for i in needed]
        odds_of_all = rng.choice([0, 0, 0.5, 1, 1])
        self.program.lends_all = {library for library in libraries if rng.random() < odds_of_all}

        extra_count = max(rng.randint(1, 3) - len(libraries), 0)
        binaries = [APP, *libraries, *rng.choices([APP, *libraries], k=extra_count)]
        units = [Unit(f"part{i}", name, passive=i > 0 and rng.random() < 0.35) for i, name in enumerate(binaries)]
        self.program.units += units
        # If main calls nothing in the lowest library, the program may get it only through another.
        acting = {unit.binary for unit in units if not unit.passive}
        is_indirect = libraries[0] not in acting and any(libraries[0] in links.get(name, []) for name in acting)
        links[APP] = libraries[1:] if is_indirect else libraries
        return units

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
        if binary != APP:
            self.program.links.setdefault(APP, []).append(binary)
        units = [Unit(f"part{start + i}", binary, passive=i > 0 and self.rng.random() < 0.3) for i in range(size)]
        self.program.units += units
        scene = Scene(self.rng, self.program, units, chaining=self.rng.choice([0, 0.3, 0.7]))
        self.fill_group(scene, features.FOR_GROUPS)
        return scene

    def fill_group(self, scene: Scene, pool: list[Feature]) -> None:
        self.add_some(pool, self.rng.choice(FEATURE_COUNTS), scene)
        if self.sometimes(0.3, features.variables.same_named_statics):
            self.add(features.variables.same_named_statics, scene)
        self.add(features.functions.plain, scene)

    def add_bystander(self) -> Scene:
        # AUTORDC_SHARED=on may change any kernel of its library.
        libraries = [name for name in self.program.links.get(APP, []) if name not in self.program.lends_all]
        binary = self.rng.choice([APP, *libraries])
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
