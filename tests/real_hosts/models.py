"""A model server on loopback that makes scripted tool calls, one a turn, and then stops."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Responses:
    """OpenAI's Responses API, as Codex uses it."""

    def __init__(self, calls):
        self.calls = calls
        self.results = []

    def reply(self, request):
        outputs = [item for item in request["input"] if item.get("type", "").endswith("_output")]
        self.results = [json.dumps(item["output"]) for item in outputs]
        item = self._item(len(outputs))
        return [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]

    def _item(self, turn):
        if turn >= len(self.calls):
            text = {"type": "output_text", "text": "Done."}
            return {"type": "message", "role": "assistant", "content": [text]}
        name, given = self.calls[turn]
        call = {"name": name, "call_id": f"call_{turn}"}
        if isinstance(given, str):
            return call | {"type": "custom_tool_call", "input": given}
        return call | {"type": "function_call", "arguments": json.dumps(given)}


class GenerateContent:
    """Google's generateContent API, as Gemini CLI uses it."""

    def __init__(self, calls):
        self.calls = calls
        self.results = []

    def reply(self, request):
        parts = [part for content in request["contents"] for part in content["parts"]]
        outputs = [part["functionResponse"] for part in parts if "functionResponse" in part]
        self.results = [json.dumps(output["response"]) for output in outputs]
        part = {"text": "Done."}
        if len(outputs) < len(self.calls):
            name, given = self.calls[len(outputs)]
            part = {"functionCall": {"name": name, "args": given}}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


@contextmanager
def serving(model):
    """Yields the server's address. Afterwards `model.results` has what each call returned."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            model.transcript = json.dumps(request)
            events = model.reply(request)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"data: {json.dumps(e)}\n\n" for e in events).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
