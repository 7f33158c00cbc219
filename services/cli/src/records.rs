//! The four algorithms on plain files: `encrypt`, `trapdoor`, `test` and `decrypt`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use peks::Month;
use peks_file::Access;
use peks_record::{Preamble, RecordReader};

use crate::args::Indexing;
use crate::input::{self, read_record};
use crate::output;
use crate::paths::{about, blame, is_dash};
use crate::status::{self, Status};
use crate::terminal::{Stdout, counted, line, say, warn};
use crate::unlock::{OneSecretKey, SecretKeys};

#[derive(Args)]
pub(crate) struct Encrypt {
    /// What to encrypt, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The inbox's public key
    #[arg(long, short, env = "PEKS_TO", value_name = "NAME.pub")]
    to: PathBuf,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    indexing: Indexing,
}

impl Encrypt {
    pub(crate) fn run(self) -> Result<Status> {
        let to_terminal = self.output.as_deref().is_none_or(is_dash) && io::stdout().is_terminal();
        ensure!(!to_terminal, "a record is binary; give -o FILE, or pipe it");
        let key = peks::read_public_key(&self.to)?;
        let options = self.indexing.options()?;
        let name = self.indexing.name_of(&self.file);
        let content = input::open(&self.file)?;
        output::write_to(self.output.as_deref(), &[&self.file], Access::Ordinary, |out| {
            for reason in peks::encrypt(&key, &name, content, &options, out)?.unindexed {
                warn(format_args!("{name} is not all indexed: {reason}"));
            }
            Ok(())
        })?;
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct Trapdoor {
    /// One word, or one FIELD:WORD
    word: String,
    /// The month whose records it tests, such as 2026-03; by default this one, in UTC
    #[arg(long)]
    month: Option<Month>,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    key: OneSecretKey,
}

impl Trapdoor {
    pub(crate) fn run(self) -> Result<Status> {
        let trapdoor = peks::trapdoor(&self.key.read()?, &self.word, self.month)?;
        let text = trapdoor.to_text();
        let write = |out: &mut dyn Write| Ok(out.write_all(text.as_bytes())?);
        output::write_to(self.output.as_deref(), &self.key.inputs(), Access::Private, write)?;
        if let Some(month) = trapdoor.month()
            && self.month.is_none()
        {
            say(format_args!("It tests the records sealed in {month}; --month chooses another."));
        }
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct Test {
    /// A file from `peks trapdoor`
    trapdoor: PathBuf,
    /// Files from `peks encrypt`, or - for standard input
    #[arg(required = true, value_name = "RECORD")]
    records: Vec<PathBuf>,
}

impl Test {
    pub(crate) fn run(self) -> Result<Status> {
        let trapdoor = peks::read_trapdoor(&self.trapdoor)?;
        let mut status = Status::Success;
        let mut matched = false;
        let mut untested = BTreeMap::<Month, Vec<&Path>>::new();
        for path in &self.records {
            let outcome = read_record(path).and_then(|record| {
                let is_match = trapdoor.test(&record).map_err(blame(path))?;
                Ok((is_match, record.envelope.preamble.month))
            });
            match outcome {
                Ok((true, _)) => {
                    matched = true;
                    writeln!(Stdout, "{}", line(path.display()))?;
                }
                Ok((false, Some(month))) if Some(month) != trapdoor.month() => {
                    untested.entry(month).or_default().push(path);
                }
                Ok((false, _)) => {}
                Err(error) => status = status.max(status::report(error)),
            }
        }
        if let Some(own_month) = trapdoor.month() {
            untested.iter().for_each(|(&month, paths)| warn_untested(paths, month, own_month));
        }
        Ok(status.max(Status::matched(matched)))
    }
}

/// Says that some records, at least one, are of a month that the trapdoor cannot test.
fn warn_untested(paths: &[&Path], month: Month, trapdoor_month: Month) {
    let first = paths[0].display();
    let records = match paths.len() as u64 - 1 {
        0 => format!("{first} was"),
        others => format!("{first} and {} were", counted(others, "other record")),
    };
    let advice = if month > Month::now() {
        "that month has not begun, so check the sender's clock and this machine's".to_owned()
    } else {
        format!("make that month's with `peks trapdoor --month {month} WORD`")
    };
    warn(format_args!(
        "{records} sealed in {month}, which a trapdoor for {trapdoor_month} cannot test; {advice}"
    ));
}

#[derive(Args)]
pub(crate) struct Decrypt {
    /// A file from `peks encrypt`, or - for standard input
    #[arg(default_value = "-")]
    record: PathBuf,
    /// Write to this file, which appears only if all is intact, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    keys: SecretKeys,
}

impl Decrypt {
    pub(crate) fn run(self) -> Result<Status> {
        let keys = self.keys.read()?;
        let path = &self.record;
        let mut input = input::open(path)?;
        // The record's start names its inbox. A pipe cannot be rewound, so those bytes are kept.
        let mut start = Vec::new();
        input
            .by_ref()
            .take(Preamble::MAX_LEN as u64)
            .read_to_end(&mut start)
            .map_err(about(path))?;
        let inbox = RecordReader::new(&start[..]).map_err(blame(path))?.preamble().inbox;
        // If no key fits, the first one's refusal says what is wrong.
        let key = keys.iter().find(|key| key.inbox() == inbox).unwrap_or(&keys[0]);
        // The record may give way to its own plaintext, which appears only if all is intact.
        output::write_to(self.output.as_deref(), &self.keys.inputs(), Access::Private, |out| {
            match key.decrypt(start.chain(input), out) {
                Ok(_) => Ok(()),
                // Either side may have failed, so name neither.
                Err(peks_record::Error::Io(error)) => Err(error.into()),
                Err(error) => Err(blame(path)(error).into()),
            }
        })?;
        Ok(Status::Success)
    }
}
