"""A service with a leak, for docs/heap.md."""
import json

recent: dict[int, str] = {}


def handle(number: int) -> int:
    order = {"number": number, "items": ["widget " * 20] * 30}
    recent[number] = json.dumps(order)  # never removed
    return len(bytearray(50_000))


for request in range(20_000):
    handle(request)
