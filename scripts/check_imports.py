#!/usr/bin/env python3
"""Fail if source files import each other in a circle, or a module uses a layer that it may not.

Paths are followed through re-exports to the file that defines the item. Tests and doc links don't count.
"""

import re
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
LIBRARY, COMMAND = SOURCE / "lib.rs", SOURCE / "bin/snapwire/main.rs"

# What each top-level module may use, besides itself.
LAYERS = {
    "state": set(),
    "delivery": {"state"},
    "world": {"state"},
    "format": {"state", "delivery", "world"},
    "stream": {"state", "delivery", "world", "format"},
    "room": {"state", "delivery", "world", "format", "stream"},
    "correct": {"state"},
    "endpoint": {"state", "delivery", "world", "format", "stream", "correct"},
    "bind": {"state", "correct", "stream", "room", "endpoint"},
    "rapier": {"state", "correct", "room", "bind"},
    "recording": {"state"},
    "link": {"state"},
}
# Folders whose items only these files may name from outside.
SEALED = {f"format/{version}": {"format/dispatch.rs", "format/binary_decoder.rs"} for version in ("v1", "v2")}

COMMENT_OR_LITERAL = re.compile(
    r"""(?P<path>\#\[path\ =\ "[^"]*"\])
    | //[^\n]* | /\*.*?\*/
    | \bb?r(?P<hashes>\#*)".*?"(?P=hashes) | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
TEST_ONLY = re.compile(r"#\[cfg\((?:all\()?(?:doc)?test\b[^\]]*\]")
VISIBILITY = r"(?P<public>\bpub(?:\([^)]*\))?\s+)?"
MOD = re.compile(rf'(?:#\[path = "(?P<path>[^"]*)"\]\s*)?{VISIBILITY}\bmod (?P<name>\w+);')
USE = re.compile(rf"{VISIBILITY}\buse\s+(?P<tree>[\w:{{][^;]*);")
DEFINITION = re.compile(r"\b(?:const|enum|fn|static|struct|trait|type|macro_rules!)\s+(?=(\w+))")
PATH = re.compile(r"\b(?<!::)(?<![^.]\.)\w+(?:::\w+)*")

ItemPath = tuple[str, ...]
Graph = dict[Path, dict[Path, str]]
"""For each file, the files that it uses, with the path of one item from each."""


@dataclass
class Module:
    file: Path
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    imports: dict[str, ItemPath] = field(default_factory=dict)
    globs: list[ItemPath] = field(default_factory=list)
    definitions: set[str] = field(default_factory=set)
    used: set[ItemPath] = field(default_factory=set)
    exported: set[ItemPath] = field(default_factory=set)

    def walk(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def root(self) -> "Module":
        return self.parent.root() if self.parent else self

    def resolve(self, path: ItemPath) -> "Module | None":
        """The module that defines an item; nothing for a path to a module, or into another crate."""
        if not path:
            return None
        first, rest = path[0], path[1:]
        scopes = {"crate": self.root(), "super": self.parent, "self": self}
        # A lone name can be a function or macro that is named after its module.
        if scope := scopes.get(first) or (self.children.get(first) if rest else None):
            return scope.resolve(rest)
        if first in self.imports:
            target = self.imports[first]
            is_external = target[0] == first and first not in self.children
            return None if is_external else self.resolve(target + rest)
        if first in self.definitions:
            return self
        found = (self.resolve(glob + path) for glob in self.globs if self.is_local(glob) and glob[0] != first)
        return next(filter(None, found), None)

    def is_local(self, path: ItemPath) -> bool:
        return path[0] in ("crate", "super", "self", *self.children)


def without_tests(code: str) -> str:
    while attribute := TEST_ONLY.search(code):
        depth, end = 0, len(code)
        for mark in re.compile(r"[][(){};]").finditer(code, attribute.end()):
            depth += (mark[0] in "[({") - (mark[0] in "])}")
            if depth < 0 or (depth == 0 and mark[0] in "};"):
                end = mark.end()
                break
        code = code[: attribute.start()] + code[end:]
    return code


def flatten(tree: str) -> Iterator[tuple[str, ItemPath]]:
    """Each name that the tree of a `use` binds, with its path."""
    prefixes: list[ItemPath] = [()]
    for text, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        written, _, alias = text.strip().partition(" as ")
        path = prefixes[-1] + tuple(part for part in written.split("::") if part not in ("", "self"))
        if mark == "{":
            prefixes.append(path)
            continue
        if written:
            yield alias or path[-1], path
        if mark == "}":
            prefixes.pop()


def load(file: Path, parent: Module | None = None) -> Module:
    module = Module(file, parent)
    code = without_tests(COMMENT_OR_LITERAL.sub(lambda found: found["path"] or " ", file.read_text()))

    folder = file.parent if parent is None or file.name == "mod.rs" else file.with_suffix("")
    for found in MOD.finditer(code):
        name = found["name"]
        child = file.parent / found["path"] if found["path"] else folder / f"{name}.rs"
        module.children[name] = load(child if child.exists() else folder / name / "mod.rs", module)

    for found in USE.finditer(code):
        for name, path in flatten(found["tree"]):
            if name == "*":
                module.globs.append(path[:-1])
            else:
                module.imports[name] = path
                (module.exported if found["public"] else module.used).add(path)

    body = USE.sub("", MOD.sub("", code))
    module.used.update(tuple(path.split("::")) for path in PATH.findall(body))
    module.definitions.update(DEFINITION.findall(body))
    # Macros define items too, so any other word counts as a definition, unless a glob may have brought it in.
    if not any(map(module.is_local, module.globs)):
        module.definitions.update(set(re.findall(r"\w+", body)) - module.children.keys())
    return module


def graph_of(root: Module, *, with_exports: bool) -> Graph:
    graph: Graph = {}
    for module in root.walk():
        edges = graph.setdefault(module.file, {})
        for path in sorted(module.used | module.exported if with_exports else module.used):
            target = module.resolve(path)
            if target and target.file != module.file:
                edges.setdefault(target.file, "::".join(path))
    return graph


def shortest_cycle(graph: Graph, start: Path) -> list[Path]:
    queue, seen = deque([[start]]), set()
    while queue:
        trail = queue.popleft()
        for file in graph[trail[-1]]:
            if file == start:
                return trail
            if file not in seen:
                seen.add(file)
                queue.append([*trail, file])
    return []


def name_of(file: Path) -> str:
    return file.relative_to(SOURCE).as_posix()


def cycles(graph: Graph) -> Iterator[str]:
    reported: list[set[Path]] = []
    for start in sorted(graph):
        cycle = shortest_cycle(graph, start)
        if cycle and set(cycle) not in reported:
            reported.append(set(cycle))
            steps = zip(cycle, [*cycle[1:], start], strict=True)
            yield "A cycle: " + ", ".join(f"{name_of(user)} uses {graph[user][used]}" for user, used in steps)


def layer_faults(graph: Graph) -> Iterator[str]:
    for file, edges in sorted(graph.items()):
        if file == LIBRARY:
            continue
        user = name_of(file)
        layer = user.split("/")[0]
        if layer not in LAYERS:
            yield f"{user} is in no layer. Add {layer} to LAYERS."
            continue
        for target, item in edges.items():
            used = name_of(target)
            if used.split("/")[0] not in {layer, *LAYERS[layer]}:
                yield f"Against the layers: {user} uses {item} of {used}"
            for folder, allowed in SEALED.items():
                if (
                    used.startswith(f"{folder}/")
                    and not user.startswith(f"{folder}/")
                    and user not in allowed
                ):
                    yield f"Private to {folder}: {user} uses {item}"


def main() -> int:
    library, command = load(LIBRARY), load(COMMAND)
    faults = [
        *cycles(graph_of(library, with_exports=False)),
        *cycles(graph_of(command, with_exports=False)),
        *layer_faults(graph_of(library, with_exports=True)),
    ]
    print("\n".join(faults) or "No file imports in a circle or against the layers.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
