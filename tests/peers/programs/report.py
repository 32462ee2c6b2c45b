"""What a Python client prints, whichever release of the SDK it uses."""

import json
from collections.abc import Sequence

from pydantic import BaseModel


def print_report(
    protocol: object, tools: Sequence[BaseModel], results: Sequence[BaseModel]
) -> None:
    report = {"protocol": protocol, "tools": tools, "results": results}
    print(json.dumps(report, default=_wire_form))


def _wire_form(model: BaseModel) -> object:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
