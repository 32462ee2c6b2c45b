"""A model API, in three vendors' dialects, that calls one tool and then stops."""

import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness import Json

TOOL = "get-sum"
ARGUMENTS = {"a": 19, "b": 23}


class MockModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.called: str | None = None
        self.results: list[Json] = []

    def choose(self, request: Json) -> Json | None:
        """Notes any tool result in the request, and returns the tool to call, once."""
        self.results += filter(_is_result, _objects(request))
        if self.called:
            return None
        for group in request.get("tools", []):
            for tool in _objects(group):
                if isinstance(name := tool.get("name"), str) and _is_our_tool(name):
                    self.called = name
                    namespaced = group.get("type") == "namespace"
                    return {"name": name} | ({"namespace": group["name"]} if namespaced else {})
        return None


def _is_our_tool(name: str) -> bool:
    return name.replace("_", "-").endswith(TOOL)


def _is_result(part: Json) -> bool:
    return part.get("type") in ("tool_result", "function_call_output") or "functionResponse" in part


def _objects(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)


def _anthropic(tool: Json | None) -> list[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "mock", "content": []}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if tool:
        block = {"type": "tool_use", "id": "toolu_1", "input": {}, **tool}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}
    stop = {"stop_reason": "tool_use" if tool else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(tool: Json | None) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant"}
    item["content"] = [{"type": "output_text", "text": "Done."}]
    if tool:
        item = {"type": "function_call", "call_id": "c", "arguments": json.dumps(ARGUMENTS), **tool}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def _google(tool: Json | None) -> list[Json]:
    part = {"functionCall": {"args": ARGUMENTS, **tool}} if tool else {"text": "Done."}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


DIALECTS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}


class _Handler(BaseHTTPRequestHandler):
    server: MockModel

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        dialect = next((it for end, it in DIALECTS.items() if path.endswith(end)), None)
        if dialect is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(self.server.choose(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
