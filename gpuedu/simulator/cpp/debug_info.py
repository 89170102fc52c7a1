"""Reads the debug information in clang's output, which has the C++ source's lines, names and types."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuedu.memory.items import bfloat16
from gpuedu.simulator.program import Site

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_KINDS = {"boolean": "b", "float": "f", "signed": "i", "signed_char": "i"}
_ALIASES = {"typedef": "", "const_type": "const ", "volatile_type": "volatile ", "restrict_type": ""}
_POINTERS = {"pointer_type": "*", "reference_type": "&", "rvalue_reference_type": "&&"}


class DebugInfo:
    def __init__(self, nodes: Mapping[str, str], sites: Mapping[int, Site]) -> None:
        self._nodes, self._sites, self._types = nodes, sites, dict[str, "CType"]()

    def fields(self, node: str) -> dict[str, str]:
        return {key: value.strip('"') for key, value in _FIELD.findall(self._nodes.get(node, ""))}

    def members(self, node: str) -> list[str]:
        """Return the ids of the nodes that a list node holds."""
        return re.findall(r"!\d+|null", self._nodes.get(node, ""))

    def site(self, node: str) -> Site | None:
        return self._sites.get(int(self.fields(node).get("line", 0)))

    def full_name(self, node: str) -> str:
        """Return a name with its namespaces, or "" for a variable that is inside a function."""
        own = self.fields(node)
        outer = self._nodes.get(own.get("scope", ""), "")
        if re.search("DISubprogram|DILexicalBlock", outer):
            return ""
        scope = self.full_name(own["scope"]) if re.search("DINamespace|DICompositeType", outer) else ""
        return "::".join(filter(None, [scope, own.get("name", "")]))

    def type(self, node: str) -> "CType":
        if node not in self._types:
            self._types[node] = CType(self, self.fields(node))
        return self._types[node]

    def type_of(self, variable: str) -> "CType":
        return self.type(self.fields(variable).get("type", "null"))


class CMember(NamedTuple):
    name: str
    offset: int
    type: "CType"
    is_bit_field: bool = False


class CType:
    """A C++ type, made from the `fields` of its debug node. With no fields, it is `void`."""

    def __init__(self, debug: DebugInfo, fields: Mapping[str, str]) -> None:
        self._debug, self._fields = debug, fields
        self._tag = fields.get("tag", "").removeprefix("DW_TAG_")

    @property
    def _base(self) -> "CType":
        return self._debug.type(self._fields.get("baseType", "null"))

    @property
    def plain(self) -> "CType":
        """The type beneath any typedef, `const` or `volatile`."""
        return self._base.plain if self._tag in _ALIASES else self

    @property
    def is_const(self) -> bool:
        return self._tag == "const_type" or (self._tag in (*_ALIASES, "array_type") and self._base.is_const)

    @property
    def pointee(self) -> "CType | None":
        return self.plain._base if self.plain._tag in _POINTERS else None

    @property
    def item(self) -> "CType":
        """The type of an array's items, however many axes it has. For any other type, the type itself."""
        return self.plain._base.item if self.plain._tag == "array_type" else self.plain

    @property
    def shape(self) -> tuple[int, ...]:
        own = self.plain
        if own._tag != "array_type":
            return ()
        axes = map(self._debug.fields, self._debug.members(own._fields["elements"]))
        counts = (axis.get("count", "") for axis in axes)
        return (*(int(count) if count.isdigit() else 0 for count in counts), *own._base.shape)

    def __str__(self) -> str:
        if self._tag in _POINTERS:
            return f"{self._base}{_POINTERS[self._tag]}"
        if self._tag == "array_type":
            return f"{self.item}{''.join(f'[{count}]' for count in self.shape)}"
        if "name" not in self._fields and self._tag in _ALIASES:
            return f"{'' if self.pointee else _ALIASES[self._tag]}{self._base}"
        return self._fields.get("name", "struct" if self._tag else "void")

    def members(self) -> Iterator[CMember]:
        """A struct's fields, with those of its bases and of its members that have no name."""
        own = self.plain
        for each in map(self._debug.fields, self._debug.members(own._fields.get("elements", ""))):
            if each.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance") and "Static" not in each.get(
                "flags", ""
            ):
                kind, bits = self._debug.type(each["baseType"]), int(each.get("offset", 0))
                if "BitField" in each.get("flags", ""):
                    yield CMember(each.get("name", ""), bits // 8, kind, True)
                elif "name" in each:
                    yield CMember(each["name"], bits // 8, kind)
                else:
                    yield from (inner._replace(offset=inner.offset + bits // 8) for inner in kind.members())

    @cached_property
    def dtype(self) -> np.dtype:
        """NumPy's dtype with the same layout. A pointer is a uint64, and a struct with bit fields is plain bytes."""
        if self.plain is not self:
            return self.plain.dtype
        name, size = self._fields.get("name"), int(self._fields.get("size", 0)) // 8
        if self._tag == "array_type":
            return np.dtype((self.item.dtype, self.shape))
        if self._tag == "enumeration_type":
            return self._base.dtype if "baseType" in self._fields else np.dtype(f"i{size}")
        if name in ("__nv_bfloat16", "__bf16"):
            return bfloat16()
        if name == "__half" or self.pointee:
            return np.dtype(np.uint64 if self.pointee else np.float16)
        if "encoding" in self._fields and size <= 8:
            return np.dtype(f"{_KINDS.get(self._fields['encoding'].removeprefix('DW_ATE_'), 'u')}{size}")
        members = {member.name: member for member in self.members()}
        if not members or any(member.is_bit_field for member in members.values()):
            return np.dtype(f"V{size or 1}")
        formats, offsets = zip(
            *((member.type.dtype, member.offset) for member in members.values()), strict=True
        )
        return np.dtype({"names": list(members), "formats": formats, "offsets": offsets, "itemsize": size})
