"""Follows names from file to file, and writes all that they lead to as one module."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Set
from itertools import count
from typing import NamedTuple

from failuremap.capturing.bundling.renaming import renamed
from failuremap.capturing.bundling.source_modules import Files, Imported, Module, ModulePiece, path_of
from failuremap.errors import RefusedError
from failuremap.syntax.scopes import Mention, bound_name

LAZY_ANNOTATIONS = "from __future__ import annotations"
# Settings of the interpreter, on which a function may rely without naming them.
_SETTING = re.compile(r"(\w+\.)?(setrecursionlimit|set_int_max_str_digits|[gs]etcontext)\(")


class Symbol(NamedTuple):
    """A global name. Its `home` is its module, or the import statement if it is from the standard library."""

    home: Module | str
    name: str


class Bundle:
    """Statements gathered from several files, to be written as one module.

    That module must not bind the names in `taken`. A faulty source raises `RefusedError`.
    """

    def __init__(self, files: Files, taken: Set[str]) -> None:
        self.redirects: dict[Symbol, Symbol] = {}  # names to take from another module instead
        self._files = files
        self._taken = set(taken)
        self._modules: dict[str, Module] = {}
        self._symbols: dict[Symbol, set[str]] = {}  # each with the locals that would hide it somewhere
        self._forced: dict[Symbol, str] = {}
        self._pieces: dict[ModulePiece, Module] = {}
        self._uses: dict[ModulePiece, list[tuple[ast.AST, str, Symbol]]] = {}
        self._stars: dict[ModulePiece, list[str]] = {}

    @property
    def modules(self) -> list[Module]:
        """The modules from which a statement has been taken."""
        return list(dict.fromkeys(self._pieces.values()))

    @property
    def pieces(self) -> set[ModulePiece]:
        return set(self._pieces)

    def module(self, path: str, source: str | None = None) -> Module:
        if path not in self._modules:
            self._modules[path] = Module(path, source or self._files.read(path) or "", self._files)
        return self._modules[path]

    def add(self, module: Module, name: str, *, called: str | None = None) -> Symbol:
        """Add a name's definition and all that it needs. `called` is a new name for it."""
        symbol = self._resolved(module, name)
        if not isinstance(symbol, Symbol):
            raise RefusedError(f"{module.title} defines no {name} at its top level")
        if called:
            self._forced.setdefault(symbol, called)
        self._need(symbol, ())
        while more := [pair for item in self.modules for pair in self._altering(item)]:
            for pair in more:
                self._take(*pair)
        return symbol

    def names(self) -> dict[Symbol, str]:
        """Choose each symbol's final name, which is its own unless that clashes.

        Imported modules choose first, since `import a.b` can bind only `a`.
        """
        names = dict(self._forced)
        for symbol, name in names.items():
            if name in self._symbols[symbol] and isinstance(symbol.home, Module):
                raise RefusedError(
                    f"{symbol.home.title}: {symbol.name} is to be called {name}, but a local name hides "
                    "that; rename the local one"
                )
        used = set(names.values())
        for symbol in sorted(self._symbols, key=lambda symbol: not _is_a_plain_import(symbol)):
            if symbol not in names:
                hidden = used | self._symbols[symbol] | (set() if _is_a_plain_import(symbol) else self._taken)
                offers = (symbol.name + (f"_{n}" if n > 1 else "") for n in count(1))
                names[symbol] = next(name for name in offers if name not in hidden)
                used.add(names[symbol])
        return names

    def text(self, chosen: Set[ModulePiece]) -> str:
        """These pieces, after the imports that they need."""
        names = self.names()
        pieces = [piece for piece in self._in_order() if piece in chosen]
        used = {
            symbol for piece in pieces for *_, symbol in self._uses[piece] if isinstance(symbol.home, str)
        }
        imports = _tidy(_import_of(symbol, names[symbol]) for symbol in used)
        stars = dict.fromkeys(text for piece in pieces for text in self._stars.get(piece, ()))
        is_lazy = any(self._pieces[piece].has_lazy_annotations for piece in pieces)
        head = [LAZY_ANNOTATIONS * is_lazy, "\n".join([*stars, *imports])]
        text = "\n\n".join(filter(None, head))
        for before, piece in zip([None, *pieces], pieces, strict=False):
            breaks = 3 if piece.is_definition or (before and before.is_definition) else 1 if before else 2
            own = renamed(piece, ((node, old, names[symbol]) for node, old, symbol in self._uses[piece]))
            text += "\n" * breaks + own
        return text.lstrip("\n") + "\n" * bool(text)

    def _in_order(self) -> Iterator[ModulePiece]:
        """The statements that were taken, with each module's after those of the modules that it uses."""
        begun: set[Module] = set()

        def starting(module: Module) -> Iterator[ModulePiece]:
            begun.add(module)
            pieces = [piece for piece in module.pieces if piece in self._pieces]
            for piece in sorted(pieces, key=lambda piece: isinstance(piece.node, ast.FunctionDef)):
                for *_, (home, _) in self._uses[piece]:
                    if isinstance(home, Module) and home not in begun:
                        yield from starting(home)
            yield from pieces

        for module in self.modules:
            if module not in begun:
                yield from starting(module)

    def _need(self, symbol: Symbol, hidden_by: Iterable[str]) -> None:
        is_new = symbol not in self._symbols
        self._symbols.setdefault(symbol, set()).update(hidden_by)
        if is_new and isinstance(symbol.home, Module):
            for piece in symbol.home.setters[symbol.name]:
                self._take(piece, symbol.home)

    def _take(self, piece: ModulePiece, module: Module) -> None:
        if piece in self._pieces:
            return
        self._pieces[piece], self._uses[piece] = module, []
        for alias, name in piece.foreign.items():
            raise _outside(module, piece.line + alias.lineno - 1, name)
        for mention in piece.mentions:
            is_lazy = mention.place.is_in_an_annotation and module.has_lazy_annotations
            is_unread = is_lazy or piece.never_runs(mention)
            if is_unread and not _library_import(module, mention.name):
                continue
            if found := self._meaning(mention, piece, module):
                self._uses[piece].append((found[0], mention.name, found[1]))
                self._need(found[1], mention.locals)
            else:
                self._leave_unbound(mention.name, piece, module)

    def _leave_unbound(self, name: str, piece: ModulePiece, module: Module) -> None:
        """Reserve a name that the module does not define.

        It may be a built-in, it may come from `import *`, or its absence may be the bug.
        """
        self._taken.add(name)
        for star in module.stars:
            if not star.own and not star.foreign:
                self._stars.setdefault(piece, []).append(star.text)
            elif star.foreign and not hasattr(builtins, name):
                raise _outside(module, star.line, *star.foreign.values())

    def _meaning(self, mention: Mention, piece: ModulePiece, module: Module) -> tuple[ast.AST, Symbol] | None:
        """What a mention refers to, as (node, symbol).

        For a project's module, the node is all of `units.KB`.
        """
        local = next((item for alias, item in piece.own.items() if bound_name(alias) == mention.name), None)
        is_local = local and mention.name not in module.setters
        found = self._imported(local, module) if local and is_local else self._resolved(module, mention.name)
        node = mention.node
        while isinstance(found, Imported):
            if node not in piece.attributes:
                raise RefusedError(
                    f"{module.title}:{piece.line}: {mention.name} is a module that is used as a value, "
                    "which one script cannot hold"
                )
            node = piece.attributes[node]
            found = self._imported(Imported(found.stem, node.attr), module)
        return found and (node, found)

    def _resolved(
        self, module: Module, name: str, seen: Set[Module] = frozenset()
    ) -> Symbol | Imported | None:
        """A name in a module's globals, as a symbol or as one of the project's modules."""
        if text := _library_import(module, name):
            return Symbol(text, name)
        if name in module.setters:
            return self.redirects.get(Symbol(module, name), Symbol(module, name))
        if module in seen:
            return None
        if name in module.imports:
            return self._imported(module.imports[name], module, {*seen, module})
        for star in reversed(module.stars):
            for path in filter(None, (path_of(item.stem, self._files) for item in star.own.values())):
                if found := self._resolved(self.module(path), name, {*seen, module}):
                    return found
        return None

    def _imported(self, item: Imported, user: Module, seen: Set[Module] = frozenset()) -> Symbol | Imported:
        if item.name is None:
            return item
        path, inner = path_of(item.stem, self._files), f"{item.stem}/{item.name}"
        if found := path and self._resolved(self.module(path), item.name, seen):
            return found
        if path_of(inner, self._files) or self._files.is_folder(inner):
            return Imported(inner)
        raise RefusedError(
            f"{user.title} needs {item.name} from {self._files.name_of(path or item.stem)}, which lacks it"
        )

    def _altering(self, module: Module) -> Iterator[tuple[ModulePiece, Module]]:
        """Statements that fill in what has been taken, as `TABLE[1] = 2`, `@register` and `set_up()` do."""

        def is_needed(name: str, where: Module) -> bool:
            symbol = self._quietly(where, name)
            return symbol in self._symbols and symbol is not None and isinstance(symbol.home, Module)

        def alters_when_called(name: str) -> bool:
            home, own = self._quietly(module, name) or ("", "")
            if not isinstance(home, Module) or (home, own) in self._forced:
                return False
            return any(is_needed(changed, home) for piece in home.setters[own] for changed in piece.changes)

        for piece in module.pieces:
            if piece in self._pieces or piece.is_import:
                continue
            called, methods_of = _called_on_import(piece.node)
            changed = methods_of if piece.is_definition else piece.changes
            if (
                _SETTING.match(piece.text)
                or any(is_needed(name, module) for name in changed)
                or any(map(alters_when_called, called))
            ):
                yield piece, module

    def _quietly(self, module: Module, name: str) -> Symbol | None:
        """Resolve a name, but give None instead of an error, since the name may never be needed."""
        try:
            found = self._resolved(module, name)
        except RefusedError:
            return None
        return found if isinstance(found, Symbol) else None


def _called_on_import(node: ast.stmt) -> tuple[list[str], list[str]]:
    """The names that a statement calls as decorators or for an effect: (functions, owners of methods)."""
    effects = [part.value for part in ast.walk(node) if isinstance(part, ast.Expr)]
    heads = [getattr(item, "func", item) for item in getattr(node, "decorator_list", effects)]
    owners = [head.value for head in heads if isinstance(head, ast.Attribute)]
    functions, objects = ([n.id for n in nodes if isinstance(n, ast.Name)] for nodes in (heads, owners))
    return functions, objects


def _library_import(module: Module, name: str) -> str:
    """The import from the standard library, if nothing else binds the name."""
    pieces = module.setters.get(name, [])
    is_pure = all(piece.is_import and not piece.foreign for piece in pieces)
    return "\n".join(dict.fromkeys(piece.text for piece in pieces)) if is_pure else ""


def _is_a_plain_import(symbol: Symbol) -> bool:
    return isinstance(symbol.home, str) and symbol.home.startswith("import ") and " as " not in symbol.home


def _import_of(symbol: Symbol, name: str) -> str:
    assert isinstance(symbol.home, str)
    if name == symbol.name:
        return symbol.home
    if _is_a_plain_import(symbol):  # `import a.b as c` would bind `b`
        inner = re.findall(r"\S+\.\S+", symbol.home)
        return "\n".join([f"import {symbol.name} as {name}", *(f"__import__({item!r})" for item in inner)])
    return f"{symbol.home.splitlines()[-1].partition(' as ')[0]} as {name}"


def _tidy(imports: Iterable[str]) -> list[str]:
    """Sorted, with one line for all that comes from one module."""
    plain, names_from = [], dict[str, list[str]]()
    for text in sorted(imports):
        if match := re.fullmatch(r"(from \S+) import (.*)", text):
            names_from.setdefault(match[1], []).append(match[2])
        else:
            plain.append(text)
    return [*plain, *(f"{start} import {', '.join(names)}" for start, names in names_from.items())]


def _outside(module: Module, line: int, name: str) -> RefusedError:
    return RefusedError(
        f"{module.title}:{line}: this needs {name}, which is outside the standard library and the project. "
        "A record cannot use it: give a copy of the file that does without it"
    )
