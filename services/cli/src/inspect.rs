//! `inspect` and `suites`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use peks::{Error, Gateway, Suite};
use peks_file::armor;

use crate::input::read_record;
use crate::paths::{about, blame};
use crate::status::Status;
use crate::terminal::{self, Stdout, bytes};
use crate::unlock::Unlock;

#[derive(Args)]
pub(crate) struct Inspect {
    /// A key, record, trapdoor or grant; nothing secret is printed
    file: PathBuf,
    #[command(flatten)]
    unlock: Unlock,
}

impl Inspect {
    pub(crate) fn run(self) -> Result<Status> {
        let facts = match read_record(&self.file) {
            Err(Error::Content { cause: peks_record::Error::NotARecord, .. }) => {
                self.facts_of_text(&self.file)?
            }
            record => {
                let record = record?;
                let preamble = record.envelope.preamble;
                let mut facts = vec![
                    ("Kind", if preamble.kind.is_note() { "note" } else { "record" }.to_owned()),
                    ("Format", preamble.version().to_string()),
                    ("Suite", preamble.suite.to_string()),
                    ("Inbox", preamble.inbox.to_string()),
                    ("Id", preamble.id.to_string()),
                    ("Keywords", format!("{} of ciphertexts", bytes(record.keywords.len() as u64))),
                ];
                facts.extend(preamble.month.map(|month| ("Month", month.to_string())));
                facts
            }
        };
        let rows: Vec<_> =
            facts.into_iter().map(|(name, value)| [name.to_owned(), value]).collect();
        terminal::table(&rows)?;
        Ok(Status::Success)
    }

    /// Keys, trapdoors and grants are blocks of text, which begin by naming their kind.
    fn facts_of_text(&self, path: &Path) -> Result<Vec<(&'static str, String)>> {
        let kind = match armor::decode(&armor::read(path).map_err(about(path))?) {
            Err(armor::Error::NoBlock) => {
                bail!("{}: it is not a key, record, trapdoor or grant", path.display())
            }
            block => block.map_err(|error| blame(path)(error.into()))?.kind.to_lowercase(),
        };
        let kind = kind.strip_prefix("peks ").unwrap_or(&kind);
        let mut facts = vec![("Kind", kind.to_owned())];
        let key = match kind {
            "public key" => Some(peks::read_public_key(path)?),
            "secret key" | "locked secret key" => match self.unlock.read(path) {
                // With no passphrase to be had, its kind is all that can be said.
                Err(error) if error.downcast_ref().is_some_and(is_locked) => None,
                key => Some(key?.public_key()?),
            },
            "trapdoor" => {
                let trapdoor = peks::read_trapdoor(path)?;
                facts.push(("Suite", trapdoor.suite().to_string()));
                facts.push(("Inbox", trapdoor.inbox().to_string()));
                facts.extend(trapdoor.month().map(|month| ("Month", month.to_string())));
                None
            }
            "device secret key" => {
                let device = peks::DeviceKey::read(path)?.context("it has changed; try again")?;
                facts.push(("Device", device.name().into()));
                facts.extend(device.server.as_ref().map(|server| ("Server", server.url.clone())));
                Some(peks::PublicKey::from_text(device.public_key().to_text().as_bytes())?)
            }
            "grant" => {
                facts.push(("Server", Gateway::read(path)?.url().to_owned()));
                None
            }
            _ => None,
        };
        if let Some(key) = key {
            facts.extend([
                ("Suite", key.suite().to_string()),
                ("Inbox", key.inbox().to_string()),
                ("Fingerprint", key.fingerprint().to_string()),
                ("Monthly", if key.is_monthly() { "yes" } else { "no" }.to_owned()),
            ]);
            facts.extend(key.suite().info().insecure.map(|reason| ("Insecure", reason.to_owned())));
        }
        Ok(facts)
    }
}

fn is_locked(error: &Error) -> bool {
    matches!(error, Error::Content { cause: peks_record::Error::Locked, .. })
}

pub(crate) fn suites() -> Result<Status> {
    let heads =
        ["SUITE", "BITS", "QUANTUM", "CLAIMED", "PUBLIC KEY", "TRAPDOOR", "1 WORD", "200 WORDS"];
    let mut rows = vec![heads.map(String::from)];
    for suite in Suite::all() {
        let info = suite.info();
        let sizes = suite.sizes();
        let size = |len: usize| bytes(len as u64);
        rows.push([
            info.name.to_owned(),
            info.security_bits.to_string(),
            info.quantum_bits().to_string(),
            info.claimed_bits.map_or("-".to_owned(), |bits| bits.to_string()),
            size(sizes.public_key),
            size(sizes.trapdoor),
            size(suite.ciphertext_len(1)),
            size(suite.ciphertext_len(200)),
        ]);
    }
    terminal::table(&rows)?;
    let [classical, quantum] = peks_record::KEM_BITS;
    writeln!(
        Stdout,
        "\nBITS and QUANTUM are this project's unreviewed estimates of core-SVP security.\n\
         CLAIMED is the figure in the scheme's paper.\n\
         A record is as strong as the weaker of its suite and ML-KEM-768, which seals its text\n\
         and its keywords' digests: {classical} bits ({quantum} quantum)."
    )?;
    for &suite in Suite::all() {
        let info = suite.info();
        let default = if suite == Suite::default() { " (the default)" } else { "" };
        writeln!(Stdout, "\n{suite}{default}")?;
        writeln!(Stdout, "  Rests on  {}\n  Leaks     {}", info.assumption, info.leakage)?;
        if let Some(reason) = info.insecure {
            writeln!(Stdout, "  Insecure  {reason}")?;
        }
    }
    Ok(Status::Success)
}
