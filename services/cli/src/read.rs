//! `get` and `show`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use peks::mail::Mail;
use peks::{File, Format, Owner, Owners, Record};
use peks_file::Access;

use crate::args::Address;
use crate::incomplete::{report_gaps, report_omissions};
use crate::route::Routed;
use crate::status::Status;
use crate::terminal::{self, ID_DIGITS, Stdout, bytes, line, lines, say};
use crate::{output, time};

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
    inboxes: Routed,
}

impl Get {
    pub(crate) fn run(self) -> Result<Status> {
        let owners = self.inboxes.open()?;
        let (owner, file) = owners.file(&self.id)?;
        let mut inputs = self.inboxes.inboxes.keys.inputs();
        if let Address::Folder(store) = self.inboxes.at().address()? {
            inputs.push(store);
        }
        output::write_to(self.output.as_deref(), &inputs, Access::Private, |out| {
            let Some(number) = self.part else { return Ok(owner.read(&file, out)?) };
            let part = owner.mail_part(&file, number)?;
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
    /// Print its whole conversation, oldest first
    #[arg(long)]
    thread: bool,
    #[command(flatten)]
    inboxes: Routed,
}

impl Show {
    pub(crate) fn run(self) -> Result<Status> {
        self.inboxes.answer(|owners| self.show(owners))
    }

    fn show(&self, owners: &Owners) -> Result<Status> {
        let (owner, file) = owners.file(&self.id)?;
        if !self.thread {
            return show(owner, &file);
        }
        let thread = owner.thread(&file)?;
        let mut status = report_omissions(&thread.unreadable, &thread.damaged);
        for (number, file) in (1..).zip(&thread.files) {
            let gap = if number > 1 { "\n" } else { "" };
            let heading =
                format!("── {number} of {}: {:.ID_DIGITS$} ──", thread.files.len(), file.id());
            writeln!(Stdout, "{gap}{}", console::style(heading).yellow())?;
            status = status.max(show(owner, file)?);
        }
        Ok(status)
    }
}

fn show(owner: &Owner, file: &File) -> Result<Status> {
    let description = file.first().description();
    match description.format {
        Format::Mail | Format::SavedMail => show_mail(&owner.mail(file)?, file.first())?,
        Format::Document => {
            write!(Stdout, "{}", lines(&owner.mail(file)?.text))?;
            say(
                "This is the text that was extracted from it; `peks get -o FILE` saves the original.",
            );
        }
        Format::Binary => {
            let name = line(&description.name);
            let size = bytes(file.size());
            writeln!(Stdout, "{name} is not text ({size}); `peks get -o FILE` saves it")?;
        }
        _ => output::as_text(description.encoding, |out| Ok(owner.read(file, out)?))?,
    }
    if file.first().facts().is_extracted {
        for reason in &file.first().facts().unindexed {
            say(format_args!("Not all of it is shown: {reason}."));
        }
    }
    Ok(report_gaps(file))
}

fn show_mail(mail: &Mail, record: &Record) -> Result<()> {
    for (name, value) in &mail.headers {
        writeln!(Stdout, "{}: {}", console::style(name).bold(), line(value))?;
    }
    // The header is in its writer's zone, if there is one at all.
    let has_date = mail.headers.iter().any(|(name, _)| *name == "Date");
    if !has_date || record.date() != record.facts().first {
        writeln!(
            Stdout,
            "{}: {}",
            console::style("Local time").bold(),
            time::minute(record.date())
        )?;
    }
    writeln!(Stdout, "\n{}", lines(&mail.text))?;
    // A link that shows its own target needs no line.
    for link in mail.links.iter().filter(|link| link.text != link.target) {
        writeln!(Stdout, "Link  {} <{}>", line(&link.text), line(&link.target))?;
    }
    let rows = mail.parts.iter().map(|part| {
        let name = part.name.clone().unwrap_or_default();
        let size = bytes(part.len as u64);
        [format!("Part {}", part.number), part.media_type.clone(), size, name]
    });
    terminal::table(&rows.collect::<Vec<_>>())?;
    if mail.is_extract {
        say("This is the text that was extracted from the mail; `peks get` fetches the original.");
    }
    Ok(())
}
