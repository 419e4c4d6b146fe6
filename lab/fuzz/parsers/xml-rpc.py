"""Reads each line of base64 as XML-RPC, with Python's own library, and answers with a line of JSON."""

import base64
import json
import sys
import xmlrpc.client
from xml.parsers import expat


def plain(value):
    if isinstance(value, xmlrpc.client.Binary):
        return {"bytes": base64.b64encode(value.data).decode()}
    return {"time": value.value}


def read(xml):
    try:
        expat.ParserCreate().Parse(xml, True)
    except expat.ExpatError as error:
        return json.dumps({"malformed": str(error)})
    except (LookupError, ValueError):
        return "{}"
    try:
        params, method = xmlrpc.client.loads(xml)
        return json.dumps({"call": {"method": method, "params": params}}, default=plain, allow_nan=False)
    except xmlrpc.client.Fault as fault:
        return json.dumps({"fault": [fault.faultCode, fault.faultString]})
    except Exception:
        return "{}"


for line in sys.stdin:
    print(read(base64.b64decode(line)), flush=True)
