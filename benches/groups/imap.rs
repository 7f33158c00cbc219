//! IMAP both ways, at ten times the inbox: the import beside mbsync, and the bridge beside Dovecot.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use peks_benches::generate::{COMMON_WORD, RARE_WORD};
use peks_benches::process::{self, Running, Server};
use peks_benches::{Bench, Figure, Number, files, medians, timed};

use crate::cli::{Peks, hits, store_size};
use crate::inbox::{SEARCH_ROUNDS, copy_mail};

const PASSWORD: &str = "secret";
const FLAGS: usize = 1000;
const ROOM_FOR_FLAGS: Figure = Figure::bytes(200_000);

/// An account that Dovecot serves, with all its mail in INBOX.
struct Account {
    address: String,
    mails: usize,
    _dovecot: Running,
}

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let peks = &Peks::new(bench, &[])?;
    fs::write(peks.path("password"), PASSWORD)?;
    let account = &Account::new(peks, &files(&bench.mail()?)?)?;
    bench.note(format!(
        "The account has {} mails in one folder: ten copies of {}. Dovecot serves it from a \
         maildir on loopback, with warm caches and no full-text plugin. The archive is a local store.",
        Number(account.mails as f64),
        bench.mail_origin()
    ));
    import(bench, peks, account)?;

    let bridge = start_bridge(peks)?;
    let mut clients = [Client::new(bridge.address())?, Client::new(&account.address)?];
    serve(bench, &mut clients, account.mails)?;
    bench.add("the bridge's memory", bridge.process.resident()?);
    drop(bridge);

    flag(bench, peks, account, "through the bridge", "Flagged", |commands| {
        let bridge = start_bridge(peks)?;
        Client::new(bridge.address())?.ask_all(commands)
    })?;
    flag(bench, peks, account, "at the source", "Answered", |commands| {
        Client::new(&account.address)?.ask_all(commands)?;
        process::run(&mut account.put(peks)).map(drop)
    })
}

fn start_bridge(peks: &Peks) -> Result<Server> {
    let mut bridge = peks.owner("imap");
    in_archive(peks, &mut bridge);
    Server::start(&mut bridge)
}

fn in_archive(peks: &Peks, command: &mut Command) {
    command.arg("--store").arg(peks.path("store")).arg("--state").arg(peks.path("state"));
    command.arg("--password-file").arg(peks.path("password"));
}

fn import(bench: &mut Bench, peks: &Peks, account: &Account) -> Result<()> {
    let pulled = bench.folder()?;
    let (host, port) = account.address.split_once(':').context("no port")?;
    let settings = format!(
        "IMAPStore far\nHost {host}\nPort {port}\nUser reader\nPass {PASSWORD}\nSSLType None\n\
         AuthMechs LOGIN\n\nMaildirStore near\nInbox {}/mail\n\n\
         Channel all\nFar :far:\nNear :near:\nCreate Near\nSync Pull\nSyncState *\n",
        pulled.path().display()
    );
    fs::write(peks.path("mbsyncrc"), settings)?;
    let mut mbsync = Command::new("mbsync");
    mbsync.arg("--config").arg(peks.path("mbsyncrc")).arg("all");

    // Neither is to pay for Dovecot's first look at the maildir.
    let mut client = Client::new(&account.address)?;
    client.ask("EXAMINE INBOX")?;
    client.ask("FETCH 1:* (RFC822.SIZE INTERNALDATE)")?;

    let peer = process::time(&mut mbsync)?;
    let ours = process::memory(&mut account.put(peks))?;
    let stored = hits(&mut peks.count(&peks.path("store"), "is:mail"))?;
    ensure!(stored == account.mails, "the archive has {stored} of {} mails", account.mails);
    bench.add("`peks put imap://…`", ours.time).against("mbsync", peer).at_most(2.0);
    bench.add("its heap", ours.heap);

    let [ours, peer] =
        medians(5, || Ok([process::time(&mut account.put(peks))?, process::time(&mut mbsync)?]))?;
    bench.add("again, with nothing new", ours).against("mbsync", peer);
    Ok(())
}

fn serve(bench: &mut Bench, clients: &mut [Client; 2], mails: usize) -> Result<()> {
    let mut race = |what: &str, rounds, command: &dyn Fn(usize) -> String| {
        let mut round = 0;
        let [ours, peer] = medians(rounds, || {
            round += 1;
            let [ours, peer] = clients.each_mut().map(|client| client.time(&command(round)));
            Ok([ours?, peer?])
        })?;
        bench.add(what, ours).against("Dovecot", peer).at_most(1.0);
        anyhow::Ok(())
    };
    race("`SELECT`", SEARCH_ROUNDS, &|_| "SELECT INBOX".into())?;
    let page = |round: usize| {
        let first = round * 997 % (mails - 50) + 1;
        format!("FETCH {first}:{} (UID FLAGS RFC822.SIZE ENVELOPE)", first + 49)
    };
    race("a page of 50 envelopes, for the first time", SEARCH_ROUNDS, &page)?;
    race("a page of 50 envelopes, again", SEARCH_ROUNDS, &page)?;
    for word in [RARE_WORD, COMMON_WORD] {
        race(&format!("`SEARCH TEXT {word}`"), 3, &|_| format!("SEARCH TEXT {word}"))?;
    }
    Ok(())
}

/// Each flag is set by a command of its own, as when a person goes through their mail.
fn flag(
    bench: &mut Bench,
    peks: &Peks,
    account: &Account,
    way: &str,
    flag: &str,
    set: impl FnOnce(&[String]) -> Result<()>,
) -> Result<()> {
    let store = peks.path("store");
    // The count also closes the store cleanly, which empties the catalogue's journal.
    let size_with = |flagged: usize| {
        let others = hits(&mut peks.count(&store, &format!("is:mail -is:{flag}")))?;
        let found = account.mails - others;
        ensure!(found == flagged, "{found} mails are {flag}, and not {flagged}");
        Ok(store_size(&store)?.value() as usize)
    };
    let count = FLAGS.min(account.mails);
    let numbers = (0..count).map(|step| 1 + step * (account.mails / count));
    let mut commands: Vec<_> = numbers.map(|n| format!("STORE {n} +FLAGS (\\{flag})")).collect();
    commands.insert(0, "SELECT INBOX".into());
    commands.push("LOGOUT".into());

    let before = size_with(0)?;
    set(&commands)?;
    let added = Figure::bytes(size_with(count)?.saturating_sub(before));
    let what = format!("what {} flags add to the store, set {way}", Number(count as f64));
    bench.add(what, added).limit(ROOM_FOR_FLAGS);
    Ok(())
}

impl Account {
    fn new(peks: &Peks, mails: &[std::path::PathBuf]) -> Result<Self> {
        let copies = copy_mail(mails, 0..10 * mails.len(), &peks.path("copies"))?;
        let maildir = peks.path("dovecot/reader/cur");
        fs::create_dir_all(&maildir)?;
        for (number, copy) in copies.iter().enumerate() {
            fs::rename(copy, maildir.join(format!("{number}.bench:2,S")))?;
        }
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("interop/dovecot.sh");
        let mut dovecot = Command::new(script);
        dovecot.arg(peks.path("dovecot")).arg(address.port().to_string());
        let dovecot = Running::start(&mut dovecot)?;
        wait_until("Dovecot listens", || Ok(TcpStream::connect(address).is_ok()))?;
        Ok(Self { address: address.to_string(), mails: copies.len(), _dovecot: dovecot })
    }

    fn put(&self, peks: &Peks) -> Command {
        let mut put = peks.sender();
        in_archive(peks, &mut put);
        put.arg(format!("imap://reader@{}/", self.address));
        put
    }
}

fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    for _ in 0..300 {
        if holds()? {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(100));
    }
    bail!("it never came true that {what}")
}

/// Reads answers without parsing them, so that the time is the server's.
struct Client(BufReader<TcpStream>);

impl Client {
    fn new(address: &str) -> Result<Self> {
        let mut client = Self(BufReader::new(TcpStream::connect(address)?));
        client.ask(&format!("LOGIN reader {PASSWORD}"))?;
        Ok(client)
    }

    fn time(&mut self, command: &str) -> Result<Figure> {
        let (time, outcome) = timed(|| self.ask(command));
        outcome.map(|()| time)
    }

    fn ask_all(&mut self, commands: &[String]) -> Result<()> {
        commands.iter().try_for_each(|command| self.ask(command))
    }

    fn ask(&mut self, command: &str) -> Result<()> {
        self.0.get_mut().write_all(format!("bench {command}\r\n").as_bytes())?;
        let mut line = Vec::new();
        while !line.starts_with(b"bench ") {
            line.clear();
            ensure!(self.0.by_ref().read_until(b'\n', &mut line)? > 0, "{command} got no answer");
        }
        ensure!(line.starts_with(b"bench OK"), "{command}: {}", line.escape_ascii());
        Ok(())
    }
}
