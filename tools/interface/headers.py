"""The C and C++ headers, as clang reads them."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]
SETUP = Path(__file__).resolve().parents[1] / "setup.sh"
FUNCTIONS = ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl")


def clang(*arguments: str | Path) -> str:
    suffix = subprocess.check_output([SETUP, "llvm-suffix"], text=True).strip()
    return subprocess.check_output([f"clang{suffix}", *arguments], text=True)


def syntax_tree(header: Path, *flags: str) -> Node:
    tree: Node = json.loads(
        clang(*flags, f"-I{header.parents[1]}", "-fsyntax-only", "-Xclang", "-ast-dump=json", header)
    )
    return tree


def children(node: Node, *kinds: str) -> list[Node]:
    return [child for child in node.get("inner", []) if not kinds or child.get("kind") in kinds]


def type_of(node: Node) -> str:
    return str(node["type"]["qualType"])


def enum_values(enum: Node) -> Iterator[tuple[str, int]]:
    def stated(node: Node) -> int | None:
        return int(node["value"]) if "value" in node else next(map(stated, children(node)), None)

    value = -1
    for constant in children(enum, "EnumConstantDecl"):
        value = given if (given := stated(constant)) is not None else value + 1
        yield constant["name"], value


def c_facts(header: Path) -> Iterator[str]:
    declarations = children(syntax_tree(header, "-xc"))
    macros = dict(re.findall(r"^#define (CAMBER_\w+) ?(.*)$", clang("-xc", "-E", "-dM", header), re.MULTILINE))
    ours = [node for node in declarations if node.get("name", "").startswith("camber_")]
    given = " ".join(type_of(each) for node in ours for each in children(node, "ParmVarDecl", "FieldDecl"))
    for node in declarations:
        if node["kind"] == "EnumDecl":
            yield from (f"c {name} = {value}" for name, value in enum_values(node) if name.startswith("CAMBER_"))
    for node in ours:
        name = node["name"]
        if node["kind"] in ("FunctionDecl", "TypedefDecl"):
            yield f"c {name}: {type_of(node)}"
        if not (fields := children(node, "FieldDecl")):
            continue
        yield from (f"c {name} field {place}: {type_of(field)} {field['name']}" for place, field in enumerate(fields))
        # A struct may grow if it states its size, or if callers never make one.
        if fields[0]["name"] != "struct_size" and re.search(rf"\b{name}\b", given):
            yield f"c {name} has exactly {len(fields)} fields"
        macro = f"{name.upper()}_INIT"
        values = re.findall(r"\{.*?\}|[^,\s][^,]*", macros.get(macro, "").strip()[1:-1])
        yield from (f"c {macro} sets {field['name']} = {value}" for field, value in zip(fields, values, strict=False))
    yield from (f"c macro {name}" for name in sorted(macros) if name != "CAMBER_CAMBER_H")


def symbol_facts(library: Path) -> Iterator[str]:
    soname = re.findall(r"SONAME.*\[(.*)\]", subprocess.check_output(["readelf", "--dynamic", library], text=True))[0]
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--just-symbols", library], text=True)
    return (f"c {soname} exports {symbol}" for symbol in symbols.split())


def member_facts(scope: str, members: list[Node], public: bool = True) -> Iterator[str]:
    for node in members:
        kind, name = node["kind"], f"{scope}::{node.get('name')}"
        if kind == "AccessSpecDecl":
            public = node["access"] == "public"
        elif not public or node.get("isImplicit"):
            continue
        elif kind in ("FunctionTemplateDecl", "ClassTemplateDecl"):
            yield from member_facts(scope, children(node, *FUNCTIONS, "CXXRecordDecl")[:1])
        elif kind == "CXXRecordDecl":
            yield f"{name} is a type"
            yield from (f"{name} is a {type_of(base)}" for base in node.get("bases", []))
            yield from member_facts(name, children(node), node["tagUsed"] == "struct")
        elif kind in (*FUNCTIONS, "TypeAliasDecl", "FieldDecl"):
            yield f"{name}: {type_of(node)}"
            arguments = children(node, "ParmVarDecl")
            yield from (f"{name} argument {place} has a default" for place, x in enumerate(arguments) if "init" in x)


def cpp_facts(header: Path) -> Iterator[str]:
    api = syntax_tree(header, "-xc++", "-std=c++17", "-w", "-Xclang", "-ast-dump-filter=camber::api")
    return member_facts("c++ camber", children(api))
