"""A stdio server whose tools test the console. Argument: how many plain tools to add."""

import json
import sys
from typing import Any

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script><b>bold</b>'
NODE = {
    "type": "object",
    "properties": {"label": {"type": "string"}, "child": {"$ref": "#/$defs/node"}},
    "required": ["label"],
}
ORDER = {
    "properties": {
        "title": {"type": "string", "description": "One line that says what it is."},
        "id": {"type": "integer", "default": 9007199254740993},
        "weight": {"anyOf": [{"type": "number"}, {"type": "null"}], "default": None},
        "urgent": {"type": "boolean"},
        "size": {"enum": ["small", "large", 3], "default": "small"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "tree": {"$ref": "#/$defs/node"},
        "extra": {"type": "object"},
        "note": {"type": "string"},
    },
    "required": ["title", "tree"],
    "$defs": {"node": NODE},
}


def tool(name: str, description: str, **schema: Any) -> dict[str, Any]:
    return {"name": name, "description": description, "inputSchema": {"type": "object", **schema}}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        about = {"name": "odd", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        plain = [tool(f"plain_{n}", f"Does job number {n}.") for n in range(int(sys.argv[1]))]
        markup = tool("markup", HTML, properties={HTML: {"enum": [HTML], "description": HTML}})
        return {"tools": [tool("order", "Places an order.", **ORDER), markup, *plain]}
    if method == "tools/call" and params["name"] == "markup":
        image = {"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+"}
        return {"content": [{"type": "text", "text": HTML}, image], "isError": True}
    if method == "tools/call":
        return {"content": [], "structuredContent": params["arguments"]}
    return None


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params", {}))
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            reply = unknown if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
