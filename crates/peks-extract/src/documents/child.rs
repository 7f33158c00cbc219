//! The process in which a parser runs: this same program, started again for one document.
//!
//! It gets the document on its standard input and nothing else: no key, no environment, and no
//! means to open a file or a socket. It writes [`Item`]s as it finds them, so that a parser which is
//! stopped still leaves the pages before.

use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::sync::OnceLock;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_text::Unindexed;
use peks_text::extract::{Finder, Found, Kind, MAX_LEN};

use super::all_of;
use super::limits;

const ARGUMENT: &str = "--peks-parse-one-document";

/// This program, once it has said that it can serve as a child.
static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Lets this program start itself to parse a document. If it has been started for that, this does
/// the work and exits, so it must be the first thing that `main` does.
pub fn enable() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        process::exit(i32::from(serve().is_err()));
    }
    if let Some(program) = std::env::current_exe().ok().filter(|_| limits::ARE_KNOWN) {
        PROGRAM.get_or_init(|| program);
    }
}

/// Whether [`enable`] has been called, on a system where a process can be limited.
pub fn are_enabled() -> bool {
    PROGRAM.get().is_some()
}

/// A [`Found`] on its way from the child.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) enum Item {
    Text(String),
    Aside(String),
    Page(Vec<u8>),
    Member(String, Vec<u8>),
    Wrapped(Vec<u8>),
    Mail(Vec<u8>),
    Fault(Unindexed),
    /// Nothing more can be read, for this reason.
    Failure(Unindexed),
}

impl Item {
    fn of(found: Found<'_>) -> io::Result<Self> {
        Ok(match found {
            Found::Text(text) => Self::Text(text.to_owned()),
            Found::Aside(text) => Self::Aside(text.to_owned()),
            Found::Page(content) => Self::Page(all_of(content)?),
            Found::Member(path, content) => Self::Member(path.to_owned(), all_of(content)?),
            Found::Wrapped(content) => Self::Wrapped(all_of(content)?),
            Found::Mail(mail) => Self::Mail(mail.to_vec()),
            Found::Fault(reason) => Self::Fault(reason),
        })
    }

    pub(super) fn give(self, found: &mut Finder<'_>) -> io::Result<()> {
        match self {
            Self::Text(text) => found(Found::Text(&text)),
            Self::Aside(text) => found(Found::Aside(&text)),
            Self::Page(bytes) => found(Found::Page(&mut &bytes[..])),
            Self::Member(path, bytes) => found(Found::Member(&path, &mut &bytes[..])),
            Self::Wrapped(bytes) => found(Found::Wrapped(&mut &bytes[..])),
            Self::Mail(mail) => found(Found::Mail(&mail)),
            Self::Fault(reason) => found(Found::Fault(reason)),
            Self::Failure(reason) => Err(reason.into()),
        }
    }
}

/// Parses a document in a child. If that fails in any way, the last item says how.
pub(super) fn run(kind: Kind, document: Vec<u8>) -> Vec<Item> {
    let Some(mut child) = PROGRAM.get().and_then(|program| start(program).ok()) else {
        return vec![Item::Failure(Unindexed::NotExtracted)];
    };
    // The child reads all before it writes. If it dies meanwhile, its status says why.
    let input = child.stdin.take().expect("it is piped");
    let _ = borsh::to_writer(input, &(kind, document));

    let output = child.stdout.take().expect("it is piped");
    let mut output = BufReader::new(output.take(MAX_LEN));
    let mut items: Vec<_> =
        std::iter::from_fn(|| Item::deserialize_reader(&mut output).ok()).collect();
    let is_cut = output.into_inner().limit() == 0;

    // With its output closed, a child that has more to say ends too.
    let failure = match child.wait() {
        _ if is_cut => Some(Unindexed::DocumentTooLarge),
        Ok(status) if status.success() => None,
        Ok(status) => Some(limits::reason_for(status)),
        Err(_) => Some(Unindexed::NotExtracted),
    };
    items.extend(failure.map(Item::Failure));
    items
}

fn start(program: &Path) -> io::Result<Child> {
    let mut command = Command::new(program);
    command.arg(ARGUMENT).env_clear();
    // A panic's message might quote the document.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
}

fn serve() -> io::Result<()> {
    let (kind, document) = <(Kind, Vec<u8>)>::deserialize_reader(&mut io::stdin().lock())?;
    limits::impose(document.len() as u64)?;
    let mut output = io::stdout().lock();
    let mut send = |item: Item| {
        output.write_all(&borsh::to_vec(&item)?)?;
        output.flush()
    };
    match super::parse(kind, document, &mut |found| send(Item::of(found)?)) {
        Ok(()) => Ok(()),
        Err(error) => send(Item::Failure(Unindexed::of(&error))),
    }
}
