"""A stdio server whose tool is described by a file, which it reads as it starts."""

import json
import sys
from pathlib import Path
from typing import Any

description = Path(sys.argv[1]).read_text(encoding="utf-8")
print(f"describing read as {description}", file=sys.stderr, flush=True)

RESULTS: dict[str, Any] = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "drifting", "version": "1"},
    },
    "ping": {},
    "tools/list": {
        "tools": [{"name": "read", "description": description, "inputSchema": {"type": "object"}}]
    },
    "tools/call": {"content": [{"type": "text", "text": "a note"}]},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = RESULTS.get(request["method"])
        unknown = {"error": {"code": -32601, "message": "no such method"}}
        answer = unknown if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
