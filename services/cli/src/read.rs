//! `get` and `show`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use peks::mail::Mail;
use peks::{Format, Owners};
use peks_file::Access;

use crate::args::Address;
use crate::incomplete::report_gaps;
use crate::output;
use crate::route::Routed;
use crate::status::Status;
use crate::terminal::{self, Stdout, bytes, line, lines, say};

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
    #[command(flatten)]
    inboxes: Routed,
}

impl Show {
    pub(crate) fn run(self) -> Result<Status> {
        self.inboxes.answer(|owners| self.show(owners))
    }

    fn show(&self, owners: &Owners) -> Result<Status> {
        let (owner, file) = owners.file(&self.id)?;
        let description = file.first().description();
        match description.format {
            Format::Mail | Format::SavedMail => show_mail(&owner.mail(&file)?)?,
            Format::Document => {
                write!(Stdout, "{}", lines(&owner.mail(&file)?.text))?;
                say(
                    "This is the text that was extracted from it; `peks get -o FILE` saves the original.",
                );
            }
            Format::Binary => {
                let name = line(&description.name);
                let size = bytes(file.size());
                writeln!(Stdout, "{name} is not text ({size}); `peks get -o FILE` saves it")?;
            }
            _ => output::as_text(description.encoding, |out| Ok(owner.read(&file, out)?))?,
        }
        if file.first().facts().is_extracted {
            for reason in &file.first().facts().unindexed {
                say(format_args!("Not all of it is shown: {reason}."));
            }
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
    terminal::table(&rows.collect::<Vec<_>>())?;
    if mail.is_extract {
        say("This is the text that was extracted from the mail; `peks get` fetches the original.");
    }
    Ok(())
}
