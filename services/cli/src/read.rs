//! `get` and `show`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use peks::mail::{self, Mail};
use peks::{File, Format, Owner};
use peks_file::Access;

use crate::args::{Address, Inboxes};
use crate::incomplete::report_gaps;
use crate::output;
use crate::status::Status;
use crate::terminal::{self, Stdout, bytes, line, lines};

#[derive(Args)]
pub(crate) struct Get {
    /// Its id, or a unique beginning of that
    id: String,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only this part of a mail, decoded; `peks show` lists them
    #[arg(long, value_name = "N")]
    part: Option<usize>,
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Get {
    pub(crate) fn run(self) -> Result<Status> {
        let owners = self.inboxes.open()?;
        let (owner, file) = owners.file(&self.id)?;
        let mut inputs = self.inboxes.keys.inputs();
        if let Address::Folder(store) = self.inboxes.at.address()? {
            inputs.push(store);
        }
        output::write_to(self.output.as_deref(), &inputs, Access::Private, |out| {
            let Some(number) = self.part else { return Ok(owner.read(&file, out)?) };
            let part = mail::part(file.first().description(), &read_mail(owner, &file)?, number);
            let missing = || format!("it has no part {number}; `peks show` lists its parts");
            Ok(out.write_all(&part.with_context(missing)?)?)
        })?;
        Ok(report_gaps(&file))
    }
}

#[derive(Args)]
pub(crate) struct Show {
    /// Its id, or a unique beginning of that
    id: String,
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Show {
    pub(crate) fn run(self) -> Result<Status> {
        let owners = self.inboxes.open()?;
        let (owner, file) = owners.file(&self.id)?;
        let description = file.first().description();
        match description.format {
            Format::Mail => show_mail(&Mail::read(description, &read_mail(owner, &file)?))?,
            Format::Binary => {
                let name = line(&description.name);
                let size = bytes(file.size());
                writeln!(Stdout, "{name} is not text ({size}); `peks get -o FILE` saves it")?;
            }
            _ => output::as_text(description.encoding, |out| Ok(owner.read(&file, out)?))?,
        }
        Ok(report_gaps(&file))
    }
}

fn show_mail(mail: &Mail) -> Result<()> {
    for (name, value) in &mail.headers {
        writeln!(Stdout, "{}: {}", console::style(name).bold(), line(value))?;
    }
    writeln!(Stdout, "\n{}", lines(&mail.text))?;
    let rows = mail.parts.iter().map(|part| {
        let name = part.name.clone().unwrap_or_default();
        let size = bytes(part.len as u64);
        [format!("Part {}", part.number), part.media_type.clone(), size, name]
    });
    Ok(terminal::table(&rows.collect::<Vec<_>>())?)
}

fn read_mail(owner: &Owner, file: &File) -> Result<Vec<u8>> {
    let advice = "`peks get -o FILE` saves it whole";
    ensure!(file.first().description().format == Format::Mail, "only a mail has parts; {advice}");
    let limit = mail::MAX_LEN as u64;
    ensure!(file.size() <= limit, "a mail over {} MiB is not taken apart; {advice}", limit >> 20);
    let mut content = Vec::new();
    owner.read(file, &mut content)?;
    Ok(content)
}
