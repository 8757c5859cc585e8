"""Prints the events of a trace in the order of their starts, after checking that those of each row nest."""

import json
import sys
from pathlib import Path

records = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
rows = {record["tid"]: record["args"]["name"] for record in records if record["ph"] == "M"}
events = [record for record in records if record["ph"] == "X"]
for position, event in enumerate(events):
    open_events = [earlier for earlier in events[:position] if earlier["ts"] + earlier["dur"] > event["ts"] + 0.002]
    for earlier in open_events:
        assert earlier["tid"] != event["tid"] or event["ts"] + event["dur"] <= earlier["ts"] + earlier["dur"] + 0.002
    size = f" of {event['args']['bytes']} bytes" if event["args"] else ""
    during = "".join(f", during {earlier['name']}" for earlier in open_events if earlier["cat"] == "transfer")
    print(f"{rows[event['tid']]}: {event['name']}{size}{during}")
