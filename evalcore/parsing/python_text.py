"""Lists and objects as Python prints them, which is how pandas writes them into a cell. Nothing is run."""

import ast
import re
import warnings
from typing import Any

# numpy prints no commas between items, and Python would join texts that stand side by side.
_ITEM_END = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[})])(\s+(?=['"{A-Z]))?""")


def read_python(text: str) -> Any:
    """`Document(page_content='a')` reads as the object {"page_content": "a"}. Raises ValueError."""
    separated = _ITEM_END.sub(lambda end: f"{end[1]}, " if end[2] else end[1], text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(_AsObjects().visit(ast.parse(separated, mode="eval")))
    except (SyntaxError, TypeError, MemoryError) as error:
        raise ValueError(str(error)) from None


class _AsObjects(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) == "array" and node.args:
            return self.generic_visit(node.args[0])
        if node.args or not ast.unparse(node.func)[0].isupper():
            return node
        keys: list[ast.expr | None] = [ast.Constant(keyword.arg) for keyword in node.keywords]
        return ast.Dict(keys, [self.visit(keyword.value) for keyword in node.keywords])
