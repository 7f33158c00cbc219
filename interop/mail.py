"""Carries mail from Dovecot through peks to imaplib and mbsync, and compares threads with notmuch.

mail.py DOVECOT_FOLDER PORT TLS_PORT BRIDGE_PORT

It runs in a folder with owner.key, owner.pub and sender.token, and with a server in PEKS_SERVER.
"""

import email
import email.utils
import imaplib
import json
import random
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "secret"
PATIENCE_SECONDS = 60
# The third is "Entwürfe", in modified UTF-7.
FOLDERS = ["INBOX", "Sent", "Entw&APw-rfe", "Acme.Contracts", "Birch.Contracts"]
FLAGS = ["", r"\Seen", r"\Seen \Answered", r"\Flagged", r"\Seen $Forwarded", "travel"]

# For each folder, the flags and the bytes of each mail.
Account = dict[str, set[tuple[frozenset[bytes], bytes]]]


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def running(*command: str) -> Iterator[None]:
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.terminate()


def eventually(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, f"never true: {what}"
        time.sleep(0.2)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def mail(number: int, subject: str = "", more_headers: str = "") -> bytes:
    text = (
        f"From: Clerk {number % 7} <clerk{number % 7}@example.org>\n"
        "To: owner@example.org\n"
        f"Subject: {subject or f'Letter {number}'}\n"
        f"Date: {email.utils.formatdate(1_700_000_000 + 3600 * number)}\n"
        f"Message-ID: <{number}@example.org>\n"
        f"{more_headers}\n"
        f"The {'heron' if number % 3 == 0 else 'stork'} is back.\n"
    )
    return text.replace("\n", "\r\n").encode()


def log_in(port: int) -> imaplib.IMAP4:
    client = imaplib.IMAP4("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    client.login("reader", PASSWORD)
    return client


def folders_of(client: imaplib.IMAP4) -> Iterator[tuple[str, str]]:
    """The name that the server gives each folder, and its path with slashes."""
    for line in client.list()[1]:
        assert isinstance(line, bytes)
        found = re.fullmatch(r'\((.*)\) "(.)" "?(.*?)"?', line.decode())
        assert found, line
        attributes, separator, name = found.groups()
        if r"\noselect" not in attributes.lower():
            yield name, name.replace(separator, "/")


def read_account(port: int) -> Account:
    account: Account = {}
    with log_in(port) as client:
        for name, path in list(folders_of(client)):
            count = int(client.select(f'"{name}"', readonly=True)[1][0] or 0)
            if count == 0:
                continue
            items = client.fetch("1:*", "(FLAGS BODY.PEEK[])")[1]
            account[path] = {
                (frozenset(imaplib.ParseFlags(item[0])) - {rb"\Recent"}, item[1])
                for item in items
                if isinstance(item, tuple)
            }
            assert len(account[path]) == count, f"{path} has a mail twice"
    return account


def read_maildirs(top: Path) -> set[tuple[str, str, bytes]]:
    """The folder, the system flags and the bytes of each mail in a Maildir++ tree."""
    return {
        (
            str(file.parent.parent.relative_to(top)),
            re.sub("[a-z]", "", file.name.partition(":2,")[2]),
            # mbsync adds this header.
            re.sub(rb"X-TUID: .*\n", b"", file.read_bytes()),
        )
        for kind in ("cur", "new")
        for file in top.glob(f"**/{kind}/*")
    }


class Check:
    def __init__(self, home: str, port: str, tls_port: str, bridge_port: str) -> None:
        self.maildir = Path(home) / "reader"
        self.port = int(port)
        self.tls_port = int(tls_port)
        self.bridge_port = int(bridge_port)
        self.mails = 0
        Path("password").write_text(f"{PASSWORD}\n")

    def append(self, client: imaplib.IMAP4, folder: str) -> None:
        self.mails += 1
        flags = FLAGS[self.mails % len(FLAGS)]
        assert client.append(folder, f"({flags})", None, mail(self.mails))[0] == "OK"

    def put_command(self, device: str, *login: str) -> list[str]:
        return [
            *(
                "peks",
                "put",
                "--quiet",
                "--to",
                "owner.pub",
                "--token-file",
                "sender.token",
            ),
            *("--state", device, "--imap-ca", "data/tls.pem"),
            *(login or ("--password-file", "password")),
            f"imaps://reader@localhost:{self.tls_port}/",
        ]

    def count(self, *how: str) -> int:
        return int(
            run("peks", "search", "--key", "owner.key", "--count", "is:mail", *how)
        )

    @contextmanager
    def bridge(self) -> Iterator[None]:
        with running(
            *("peks", "imap", "--key", "owner.key", "--token-file", "sender.token"),
            *(
                "--listen",
                f"127.0.0.1:{self.bridge_port}",
                "--password-file",
                "password",
            ),
        ):
            eventually("the bridge listens", lambda: is_listening(self.bridge_port))
            yield

    def archive_equals_source(self) -> None:
        assert self.count() == self.count("--trapdoors") == self.mails
        with self.bridge():
            archive, source = read_account(self.bridge_port), read_account(self.port)
        assert archive == source, f"{archive}\nis not\n{source}"

    def first_import(self) -> None:
        with log_in(self.port) as client:
            for folder in FOLDERS:
                client.create(folder)
                for _ in range(8):
                    self.append(client, folder)
        before = read_account(self.port)
        run(*self.put_command("laptop"))
        assert read_account(self.port) == before, "the import changed its source"
        self.archive_equals_source()

    def changes_from_two_devices(self) -> None:
        with log_in(self.port) as client:
            client.select("INBOX")
            client.fetch("1:3", "(BODY[])")
            client.store("4", "+FLAGS", r"(\Flagged urgent)")
            client.store("1", "-FLAGS", r"(\Seen)")
            client.uid("MOVE", "5:6", "Acme.Contracts")
            client.uid("COPY", "7", "Sent")
            client.rename("Birch.Contracts", "Birch.Signed")
            self.append(client, "Sent")
        run(*self.put_command("phone", "--oauth-command", f"echo {PASSWORD}"))
        self.archive_equals_source()
        run(*self.put_command("laptop"))
        self.archive_equals_source()

    def changed_uidvalidity(self) -> None:
        def validity() -> object:
            with log_in(self.port) as client:
                return client.status("INBOX", "(UIDVALIDITY)")[1]

        before = validity()
        for pattern in ("**/dovecot-uidlist", "**/dovecot.*index*"):
            for file in self.maildir.glob(pattern):
                file.unlink()
        assert validity() != before
        run(*self.put_command("laptop"))
        self.archive_equals_source()

    def following(self) -> None:
        with (
            running(*self.put_command("laptop"), "--follow"),
            log_in(self.port) as client,
        ):
            for _ in range(2):
                self.append(client, "INBOX")
                eventually("new mail is archived", lambda: self.count() == self.mails)

    def pull_by_mbsync(self) -> None:
        Path("pulled").mkdir()
        Path("mbsyncrc").write_text(
            f"IMAPStore far\nHost 127.0.0.1\nPort {self.bridge_port}\nUser anyone\n"
            f"Pass {PASSWORD}\nSSLType None\nAuthMechs LOGIN\n\n"
            "MaildirStore near\nInbox ./pulled\nSubFolders Maildir++\n\n"
            "Channel all\nFar :far:\nNear :near:\nPatterns *\nCreate Near\nSyncState *\n"
        )
        # The second pull, from a restarted bridge, would double the mail if a UID had changed.
        for _ in range(2):
            with self.bridge():
                run("mbsync", "--quiet", "--config", "mbsyncrc", "all")
        assert len(list(Path("pulled").glob("**/[cn][ue][rw]/*"))) == self.mails + 1
        # mbsync knows `$Forwarded` as the flag P, which Dovecot keeps as a keyword.
        pulled = {
            (at, flags.replace("P", ""), text)
            for at, flags, text in read_maildirs(Path("pulled"))
        }
        assert pulled == read_maildirs(self.maildir)

    def changes_through_the_bridge(self) -> None:
        with (
            self.bridge(),
            log_in(self.bridge_port) as client,
            log_in(self.port) as source,
        ):
            for each in (client, source):
                each.select("Sent", readonly=each is source)
            for query in ("TEXT heron", "UNSEEN FROM clerk3", "OR FLAGGED SUBJECT 12"):
                ours, theirs = (
                    len(each.search(None, query)[1][0].split())
                    for each in (client, source)
                )
                assert ours == theirs, query
            client.create("Kept")
            client.store("1", "+FLAGS", "(precious)")
            client.copy("1", "Kept")
            client.store("1", "+FLAGS", r"(\Deleted)")
            client.expunge()
            self.append(client, "Kept")
            client.close()
        search = ("peks", "search", "--key", "owner.key", "--count", "--trapdoors")
        assert run(*search, "folder:Kept") == "2\n"
        assert run(*search, "tag:precious folder:Kept NOT folder:Sent") == "1\n"
        assert self.count() == self.mails


def conversations(rng: random.Random) -> Iterator[bytes]:
    """Replies of every make: a fifth is missing, and many change the subject."""
    ancestors: list[list[str]] = []
    for number in range(300):
        headers = ""
        line: list[str] = []
        if number > 0 and rng.random() < 0.75:
            parent = rng.randrange(max(0, number - 40), number)
            line = [*ancestors[parent], f"<{parent}@example.org>"]
            reply = f"In-Reply-To: {line[-1]}\n"
            whole = f"References: {' '.join(line)}\n"
            cut = f"References: {' '.join(line[-2:])}\n"
            headers = rng.choice([reply, whole, cut, reply + whole])
        ancestors.append(line)
        if rng.random() < 0.8:
            yield mail(number, rng.choice(["Lunch", "Re: Lunch", "Budget"]), headers)


def threads_equal_notmuchs() -> None:
    folder = Path("talk").absolute()
    folder.mkdir()
    for number, text in enumerate(conversations(random.Random(1))):
        (folder / f"{number}.eml").write_bytes(text)
    Path("notmuchrc").write_text(
        f"[database]\npath={Path('notmuch').absolute()}\nmail_root={folder}\n"
    )
    Path("notmuch").mkdir()
    notmuch = ("notmuch", "--config", "notmuchrc")
    run(*notmuch, "new", "--quiet")
    threads = [
        set(re.findall(r"id:(\S+)", thread["query"][0]))
        for thread in json.loads(run(*notmuch, "search", "--format=json", "*"))
    ]
    assert max(map(len, threads)) > 5

    store = ("--store", "threads")
    run("peks", "put", "--quiet", "--to", "owner.pub", *store, str(folder))
    for how in ([], ["--trapdoors"]):
        search = ("peks", "search", "--key", "owner.key", *store, *how)
        assert len(run(*search, "--threads", "is:mail").splitlines()) == len(threads)
        for thread in sorted(threads, key=len)[-12:]:
            member = json.loads(run(*search, "--json", f"mid:{min(thread)}"))
            hits = run(*search, "--json", f"thread:{member['id']}").splitlines()
            assert {json.loads(hit)["message_id"] for hit in hits} == thread


def main() -> None:
    check = Check(*sys.argv[1:])
    check.first_import()
    check.changes_from_two_devices()
    check.changed_uidvalidity()
    check.following()
    check.pull_by_mbsync()
    check.changes_through_the_bridge()
    threads_equal_notmuchs()


if __name__ == "__main__":
    main()
