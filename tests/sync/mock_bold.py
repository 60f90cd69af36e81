"""BOLD's v5 portal over made-up records."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode

from refdb.ranks import RANKS
from tests.sync.loopback import Loopback, Reply

EXTENTS = {"zero": 0, "limited": 1000, "large": 20_000, "full": None}


class MockBold(Loopback):
    def __init__(self):
        super().__init__()
        self.documents = {}
        self.page_cap = 10_000  # lower it for short pages
        self._made = 0

    def add(self, lineage, sequence, marker="COI-5P", processid=None, **fields):
        self._made += 1
        processid = processid or f"MOCK{self._made:04d}-20"
        document = {
            **dict.fromkeys(("insdc_acs", "coord", "country/ocean", *RANKS)),
            **{rank: name.replace("Metazoa", "Animalia") for rank, name in lineage.items()},
            "processid": processid,
            "record_id": f"{processid}.{marker}",
            "marker_code": marker,
            "nuc": sequence,
            **fields,
        }
        self.documents[document["record_id"]] = document
        return document

    def endpoint(self, path, parameters):
        if "/documents/" in path:
            parameters["query_id"] = path.rpartition("/")[2]
            return "documents"
        return path.rpartition("/")[2]

    def answer(self, endpoint, parameters, headers):
        if endpoint != "documents" and not 3 <= len(parameters["query"]) <= 250:
            return Reply('{"detail": [{"type": "string_too_long"}]}', 422)
        status, body = getattr(self, f"_{endpoint}")(parameters)
        return Reply(json.dumps(body), status)

    def _preprocessor(self, parameters):
        known = {f"tax:{rank}:{doc[rank]}" for doc in self.documents.values() for rank in RANKS if doc[rank]}
        good, failed = [], []
        for token in parameters["query"].split(";"):
            *scopes, name = token.split(":", 2)
            rank = scopes[1] if len(scopes) == 2 else "na"
            meanings = sorted(triplet for triplet in known if triplet.split(":", 2)[2] == name)
            fitting = [triplet for triplet in meanings if rank in ("na", triplet.split(":")[1])]
            if not meanings:
                good.append({"submitted": token, "matched": f"ids:processid:{name};ids:sampleid:{name}"})
            elif len(fitting) == 1:
                good.append({"submitted": f"tax:{rank}:{name}", "matched": fitting[0]})
            else:
                failed.append({"submitted": f"tax:{rank}:{name}", "matched": ";".join(meanings)})
        if failed:
            return 400, {"successful_terms": good, "failed_terms": failed}
        return 200, {"successful_terms": good}

    def _query(self, parameters):
        extent = parameters.get("extent", "limited")
        query_id = urlsafe_b64encode(f"{parameters['query']};{extent}".encode()).decode()
        return 200, {"query_id": query_id, "extent_limit": EXTENTS[extent]}

    def _documents(self, parameters):
        *triplets, extent = urlsafe_b64decode(parameters["query_id"]).decode().split(";")
        scopes = {}
        for triplet in triplets:
            scope, column, value = triplet.split(":", 2)
            scopes.setdefault(scope, []).append((column, value))
        hits = [
            document
            for _, document in sorted(self.documents.items())
            if all(any(document[column] == value for column, value in terms) for terms in scopes.values())
        ][: EXTENTS[extent]]
        start, length = int(parameters.get("start", 0)), min(int(parameters.get("length", 1)), self.page_cap)
        page = [{**document, "count": len(hits)} for document in hits[start : start + length]]
        return 200, {"data": page, "recordsTotal": len(hits), "recordsFiltered": len(hits)}
