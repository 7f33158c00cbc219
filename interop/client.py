"""A client of peks-server, on code generated from proto/ alone.

client.py HOST:PORT CERTIFICATE put TOKEN_FILE RECORD
client.py HOST:PORT CERTIFICATE search PROOF_FILE INBOX TRAPDOOR...

Under a monthly key, give the word's trapdoor for each month that the inbox has.
"""

import base64
import sys
from collections.abc import Iterator
from pathlib import Path

import grpc

from peks.v1 import store_pb2 as messages
from peks.v1.store_pb2_grpc import StoreServiceStub

PIECE_LEN = 256 << 10
CHECKSUM_LEN = 8


def pieces(record: Path) -> Iterator[messages.PutRequest]:
    with record.open("rb") as file:
        while data := file.read(PIECE_LEN):
            yield messages.PutRequest(data=data)
    yield messages.PutRequest(last=True)


def put(store: StoreServiceStub, token: str, record: Path) -> None:
    """Prints whether the inbox had the record before."""
    metadata = (("authorization", f"Bearer {token}"),)
    for presence in store.Put(pieces(record), metadata=metadata).before:
        print(messages.Presence.Name(presence))


def read_trapdoor(path: str) -> bytes:
    block = Path(path).read_text().split("-----")[2]
    return base64.b64decode(block)[:-CHECKSUM_LEN]


def month_of(trapdoor: bytes) -> str:
    """After its version and suite, a trapdoor holds 12 * year + month."""
    year, month = divmod(int.from_bytes(trapdoor[2:4], "little") - 1, 12)
    return f"{year:04}-{month + 1:02}"


def search(store: StoreServiceStub, proof: str, inbox: bytes, files: list[str]) -> None:
    """Prints the id of each match."""
    metadata = (("peks-owner", proof),)
    trapdoors = [read_trapdoor(file) for file in files]
    lists = [messages.TrapdoorList(trapdoors=[trapdoor]) for trapdoor in trapdoors]
    request = messages.SearchRequest(inbox=inbox, lists=lists)
    for response in store.Search(request, metadata=metadata):
        for hit in response.hits:
            if not hit.envelope.continued:
                print(hit.envelope.id.hex())
        if response.damaged:
            sys.exit("some records are damaged, so matches may be missing")

    # The server passes over the records of a month for which it has no trapdoor.
    question = messages.GetSummaryRequest(inbox=inbox)
    summary = store.GetSummary(question, metadata=metadata)
    if missing := sorted(set(summary.months) - set(map(month_of, trapdoors))):
        sys.exit(f"matches may be missing; add a trapdoor for {', '.join(missing)}")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    address, certificate, *command = sys.argv[1:]
    trust = grpc.ssl_channel_credentials(Path(certificate).read_bytes())
    with grpc.secure_channel(address, trust) as channel:
        store = StoreServiceStub(channel)
        match command:
            case ["put", token, record]:
                put(store, Path(token).read_text().strip(), Path(record))
            case ["search", proof, inbox, *files] if files:
                inbox_id = bytes.fromhex(inbox)
                search(store, Path(proof).read_text().strip(), inbox_id, files)
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main()
