//! From an input to drafts: one for a file, one for each mail of an mbox or an archive, chunks for a
//! log.

mod content;
pub(super) mod mail;
mod packed;
mod whole;

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use peks_seal::Tap;
use peks_text::{Description, Format};

use self::mail::OpenMaildir;
use super::item::{Described, Input, Origin};
use super::recognise::Recogniser;
use super::register::Looks;
use super::tree::Tree;
use super::upload::Uploader;
use super::walk::Step;
use super::{Event, PutOptions, log};
use crate::Error;
use crate::follow::Followers;
use crate::log::file::Found;

/// Hands the records of each input to an uploader.
pub(super) struct Splitter<'a, 'b> {
    pub(super) uploader: &'a mut Uploader<'b>,
    options: &'a PutOptions,
    /// The logs met in this run.
    logs: HashSet<Origin>,
    pub(super) recogniser: Recogniser<'b>,
    /// These are looked for when the first file is met.
    followers: Option<Followers>,
    /// The tree of the path that is being put, and the maildir that was met last.
    pub(super) tree: Option<Tree>,
    maildir: Option<OpenMaildir>,
    pub(super) looks: Looks,
}

impl<'a, 'b> Splitter<'a, 'b> {
    pub(super) fn new(uploader: &'a mut Uploader<'b>, options: &'a PutOptions) -> Self {
        let sender = uploader.sender;
        let recogniser = Recogniser::new(&sender.secret, sender.state.as_deref());
        Self {
            uploader,
            options,
            logs: HashSet::new(),
            recogniser,
            followers: None,
            tree: None,
            maildir: None,
            looks: Looks::default(),
        }
    }

    pub(super) fn step(&mut self, step: Step) -> Result<(), Error> {
        let open = |path: &Path| File::open(path).map_err(Error::file(path));
        match step {
            Step::Skip(path, reason) => {
                self.uploader.progress.tell(Event::Skipped(&path, reason));
                Ok(())
            }
            Step::Ignore(path, reason) => {
                self.uploader.progress.tell(Event::Ignored(&path, reason));
                Ok(())
            }
            Step::Maildir(path) => self.enter_maildir(&path),
            Step::Stream(path) => self.stream(Input::event(&path.to_string_lossy()), open(&path)?),
            Step::File(path, metadata) => {
                let input = metadata.modified().and_then(|time| Input::file(&path, time));
                let file = open(&path)?;
                let mut input = input.map_err(Error::file(&path))?;
                self.place_in_maildir(&mut input);
                if self.is_followed(&input)? {
                    return Ok(());
                }
                self.split(input, &mut &file, Some(&file))
            }
        }
    }

    pub(super) fn stream(&mut self, input: Input, mut content: impl Read) -> Result<(), Error> {
        self.split(input, &mut content, None)
    }

    /// Leaves a file to its follower, if it has one. That reads it as a log, whatever it looks like.
    fn is_followed(&mut self, input: &Input) -> Result<bool, Error> {
        let followers = match &mut self.followers {
            Some(followers) => followers,
            None => self.followers.insert(Followers::of(self.uploader.sender)?),
        };
        let is_log = self.options.format.is_none_or(|format| format == Format::Log);
        match &input.origin {
            Some(Origin::File(path)) if is_log && input.maildir.is_none() => {
                followers.take(self.uploader, path, self.options)
            }
            _ => Ok(false),
        }
    }

    /// `file` is what `content` reads from, if that can be read twice.
    fn split(
        &mut self,
        input: Input,
        content: &mut dyn Read,
        file: Option<&File>,
    ) -> Result<(), Error> {
        let progress = self.uploader.progress.clone();
        let content = Tap::new(content, |bytes: &[u8]| {
            progress.tell(Event::Read(bytes.len() as u64));
            Ok(())
        });
        let (Described { description, kind, packed }, mut content) =
            input.describe(content, self.options)?;
        let origin = input.origin.as_ref();
        let is_searched = !description.keywords_only && !description.is_verbatim;
        match (kind, packed, description.format) {
            (Some(kind), Some(inner), _) => {
                let whole = self.read_whole(description, &mut content, origin, file)?;
                self.packed(whole, kind, inner, &input)
            }
            // A tar of texts passes for text.
            (Some(kind), None, Format::Binary | Format::Text | Format::Html) if is_searched => {
                let whole = self.read_whole(description, &mut content, origin, file)?;
                self.maybe_archive(whole, kind, &input)
            }
            (.., Format::Log) => self.log(origin, description, content),
            _ => self.records(&input, description, &mut content, file),
        }
    }

    /// Adds each mail of an mbox, or else the one mail or document.
    fn records(
        &mut self,
        input: &Input,
        description: Description,
        content: &mut dyn Read,
        file: Option<&File>,
    ) -> Result<(), Error> {
        match description.format {
            Format::Mbox => self.mbox(input, description, content),
            Format::Mail => self.mail(input, description, content, file, |mark| mark).map(drop),
            _ => self.document(description, content, input.origin.as_ref(), file),
        }
    }

    fn log(
        &mut self,
        origin: Option<&Origin>,
        description: Description,
        content: impl Read,
    ) -> Result<(), Error> {
        match origin {
            Some(origin @ Origin::File(path)) => {
                // A file that is named twice is put once: the store may not have its chunks yet.
                if !self.logs.insert(origin.clone()) {
                    return Ok(());
                }
                let file = Found::at(path).map_err(Error::file(&description.name))?;
                log::put_file(self.uploader, &mut self.recogniser, &file, description, content)
            }
            Some(origin @ Origin::Named(name)) => {
                // It may have grown since, and only the store can say where it was cut.
                if !self.logs.insert(origin.clone()) {
                    self.uploader.flush()?;
                }
                log::put_stream(self.uploader, Some(name), description, content)
            }
            None => log::put_stream(self.uploader, None, description, content),
        }
    }
}
