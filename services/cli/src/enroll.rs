//! `enroll`, `enrolments`, `unenroll`, `adopt` and `retention`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use peks::{DeviceKey, DeviceServer, Enrolment, InboxId, Owner, Sender};

use crate::args::{Address, Inboxes, Token, Where};
use crate::status::Status;
use crate::terminal::{self, line, say, warn};
use crate::time;
use crate::unlock::OneSecretKey;

#[derive(Args)]
pub(crate) struct Enroll {
    /// The device's name, which `source:` then finds only in what the device has signed
    name: String,
    /// The new file for the device's `peks put --to`
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Put the server, its pin and the token into the file too
    #[arg(long)]
    with_server: bool,
    #[command(flatten)]
    key: OneSecretKey,
    #[command(flatten)]
    at: Where,
    #[command(flatten)]
    token: Token,
}

impl Enroll {
    pub(crate) fn run(self) -> Result<Status> {
        let place = self.at.place(Some(&self.token))?;
        let url = match self.at.address()? {
            Address::Url(url) => Some(url),
            Address::Folder(_) if self.with_server => bail!("--with-server needs a --server"),
            Address::Folder(_) => None,
        };
        let token = self.token.read()?;
        let key = self.key.read()?;
        let mut device = DeviceKey::new(&key, &self.name)?;
        // Only a sender can begin an inbox.
        let is_sender = url.is_none() || token.is_some();
        if let Some(url) = url.filter(|_| self.with_server) {
            device.server = Some(DeviceServer { url, pin: self.at.pin.clone(), token });
        }
        device.write(&self.output)?;

        let told = if is_sender {
            Sender::enrolled(&place, device).and_then(|sender| sender.introduce())
        } else {
            Owner::new(&place, key).and_then(|owner| owner.enroll(&device))
        };
        let file = line(self.output.display());
        say(format_args!(
            "The key of {} is in {file}. Move it to that device, and keep no copy.",
            self.name
        ));
        if let Err(error) = told {
            warn(format_args!(
                "the enrolment will count from the device's first put, since the inbox could not be told now: {error}"
            ));
        }
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct List {
    #[command(flatten)]
    inboxes: Inboxes,
}

impl List {
    pub(crate) fn run(self) -> Result<Status> {
        let mut rows = vec![["DEVICE", "KEY", "SINCE", "UNTIL"].map(String::from)];
        for owner in self.inboxes.open()? {
            rows.extend(owner.enrolments()?.into_iter().map(|enrolment| {
                let until = enrolment.until().map(time::local).unwrap_or_default();
                [enrolment.name.clone(), enrolment.id(), time::local(enrolment.since), until]
            }));
        }
        terminal::table(&rows)?;
        Ok(Status::Success)
    }
}

// One inbox, whose owner has something to say.
#[derive(Args)]
struct Inbox {
    #[command(flatten)]
    key: OneSecretKey,
    #[command(flatten)]
    at: Where,
}

impl Inbox {
    fn open(&self) -> Result<Owner> {
        Ok(Owner::new(&self.at.place(None)?, self.key.read()?)?)
    }
}

#[derive(Args)]
pub(crate) struct End {
    /// A device's name, or one of its keys as `peks enrolments` lists them
    device: String,
    #[command(flatten)]
    inbox: Inbox,
}

impl End {
    pub(crate) fn run(self) -> Result<Status> {
        let owner = self.inbox.open()?;
        let is_meant =
            |of: &Enrolment| of.name.eq_ignore_ascii_case(&self.device) || of.id() == self.device;
        let mut enrolments = owner.enrolments()?;
        enrolments.retain(|enrolment| enrolment.until().is_none() && is_meant(enrolment));
        ensure!(
            !enrolments.is_empty(),
            "no enrolment of {} is in force; `peks enrolments` lists them",
            self.device
        );
        for enrolment in enrolments {
            owner.end_enrolment(&enrolment)?;
            say(format_args!(
                "Key {} of {} signs nothing more. Revoke its token too.",
                enrolment.id(),
                line(&enrolment.name)
            ));
        }
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct Adopt {
    /// The id of the inbox that this one was copied from
    #[arg(value_name = "INBOX")]
    earlier: InboxId,
    #[command(flatten)]
    inbox: Inbox,
}

impl Adopt {
    pub(crate) fn run(self) -> Result<Status> {
        let owner = self.inbox.open()?;
        owner.adopt(self.earlier)?;
        let count = terminal::counted(owner.enrolments()?.len() as u64, "enrolment");
        say(format_args!("This inbox now has {count}; look them over with `peks enrolments`."));
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct Retention {
    /// The age from which the store may remove records, such as 90d, or none; without it, the policy
    /// is printed
    #[arg(value_name = "AGE")]
    age: Option<String>,
    #[command(flatten)]
    inbox: Inbox,
}

impl Retention {
    pub(crate) fn run(self) -> Result<Status> {
        let parse = |age: &String| (age != "none").then(|| time::age(age)).transpose();
        let age: Option<Option<Duration>> = self.age.as_ref().map(parse).transpose()?;
        let owner = self.inbox.open()?;
        age.map(|age| owner.allow_retention(age)).transpose()?;
        let policy = match owner.retention()? {
            Some(age) => format!(
                "The store may remove what is older than {} days.",
                age.as_secs_f64() / 86_400.0
            ),
            None => "The store may remove nothing.".into(),
        };
        terminal::table(&[[policy]])?;
        Ok(Status::Success)
    }
}
