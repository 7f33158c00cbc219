//! From an input to drafts: one for a file, one for each mail of an mbox, chunks for a log.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use peks_file::stream::{Opener, Sealer};
use peks_record::rand_core::Rng;
use peks_seal::{Draft, Mark, Marker, Tap};
use peks_text::mbox::Mbox;
use peks_text::{Description, Format, Gunzip};
use zeroize::Zeroizing;

use super::item::{Input, Origin};
use super::recognise::Recogniser;
use super::upload::{MAX_BATCHED_LEN, Uploader};
use super::walk::Step;
use super::{Event, PutOptions, log};
use crate::follow::Followers;
use crate::log::file::Found;
use crate::secret::random_mark;
use crate::{Error, SenderSecret};

/// Hands the records of each input to an uploader.
pub(super) struct Splitter<'a, 'b> {
    pub(super) uploader: &'a mut Uploader<'b>,
    options: &'a PutOptions,
    /// The logs met in this run.
    logs: HashSet<Origin>,
    pub(super) recogniser: Recogniser<'b>,
    /// These are looked for when the first file is met.
    followers: Option<Followers>,
}

impl<'a, 'b> Splitter<'a, 'b> {
    pub(super) fn new(uploader: &'a mut Uploader<'b>, options: &'a PutOptions) -> Self {
        let sender = uploader.sender;
        let recogniser = Recogniser::new(&sender.secret, sender.state.as_deref());
        Self { uploader, options, logs: HashSet::new(), recogniser, followers: None }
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
            Step::Stream(path) => self.stream(Input::event(&path.to_string_lossy()), open(&path)?),
            Step::File(path, metadata) => {
                let input = metadata.modified().and_then(|time| Input::file(&path, time));
                let file = open(&path)?;
                let input = input.map_err(Error::file(&path))?;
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
            Some(Origin::File(path)) if is_log && !input.is_in_maildir => {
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
        let (description, zipped, content) = input.describe(content, self.options, true)?;
        let origin = input.origin.as_ref();
        match description.format {
            Format::Log if zipped => {
                let text = unzipped(content, file).map_err(Error::file(&description.name))?;
                self.log(origin, description, text)
            }
            Format::Log => self.log(origin, description, content),
            Format::Mbox => self.mbox(origin, description, content),
            _ => self.document(description, content, origin, file, |mark| mark),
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

    fn mbox(
        &mut self,
        origin: Option<&Origin>,
        of_file: Description,
        content: impl Read,
    ) -> Result<(), Error> {
        let secret = &self.uploader.sender.secret;
        // Equal mails in one mbox are separate events, told apart by their count so far.
        let mut seen = HashMap::<Mark, u64>::new();
        let mut mbox = Mbox::new(content);
        while let Some(message) = mbox.next_message().map_err(Error::file(&of_file.name))? {
            let mut description = of_file.clone();
            description.format = Format::Mail;
            description.labels = [message.labels(), &of_file.labels].concat();
            description.date = message.date().unwrap_or(of_file.date);
            self.document(description, message, origin, None, |mark| {
                let count = seen.entry(mark).and_modify(|count| *count += 1).or_default();
                secret.marker("lattice-peks 1 mbox mail", (mark, *count)).mark()
            })?;
        }
        Ok(())
    }

    /// Adds one record. Its id depends on its content and comes before it, so a large one is read
    /// twice: from `file` again, or else from an encrypted temporary copy.
    fn document(
        &mut self,
        description: Description,
        mut content: impl Read,
        origin: Option<&Origin>,
        file: Option<&File>,
        finish: impl FnOnce(Mark) -> Mark,
    ) -> Result<(), Error> {
        let unreadable = Error::file(description.name.clone());
        let secret = &self.uploader.sender.secret;
        let marker = origin.map(|origin| content_marker(secret, origin, &description));
        // Mail is exported by its id, so it does not matter which version of one is current.
        let versioned = origin.filter(|_| description.format != Format::Mail);
        let versioned = versioned.map(|origin| origin_mark(secret, origin));
        let draft = |mark, uploader: &mut Uploader<'_>| {
            if let Some(origin) = versioned {
                uploader.set_origin(mark, origin)?;
            }
            Ok::<_, Error>(Draft::new(secret, mark, description))
        };

        let mut start = Vec::new();
        content.by_ref().take(MAX_BATCHED_LEN).read_to_end(&mut start).map_err(&unreadable)?;
        if (start.len() as u64) < MAX_BATCHED_LEN {
            let mark = marker.map_or_else(random_mark, |mut m| finish(m.update(&start).mark()));
            let draft = draft(mark, self.uploader)?;
            return self.uploader.add(draft, start);
        }
        let content = io::Cursor::new(start).chain(content);
        let Some(marker) = marker else {
            let draft = draft(random_mark(), self.uploader)?;
            return self.uploader.add_large(draft, content);
        };
        let mut first_pass = marker.clone();
        let mut content = Tap::new(content, |bytes: &[u8]| {
            first_pass.update(bytes);
            Ok(())
        });
        let again: Box<dyn Read> = match file {
            Some(mut file) => {
                let len = io::copy(&mut content, &mut io::sink()).map_err(&unreadable)?;
                file.rewind().map_err(&unreadable)?;
                Box::new(unchanged(file.take(len), marker, first_pass.mark()))
            }
            None => Box::new(set_aside(content).map_err(&unreadable)?),
        };
        let draft = draft(finish(first_pass.mark()), self.uploader)?;
        self.uploader.add_large(draft, again)
    }
}

/// Starts the mark of a document. One that is read another way is another record, since it has
/// other words.
fn content_marker(secret: &SenderSecret, origin: &Origin, description: &Description) -> Marker {
    let reading = (description.format, description.encoding, description.keywords_only);
    match origin {
        Origin::File(path) => {
            secret.marker("lattice-peks 1 document", (path.as_os_str().as_encoded_bytes(), reading))
        }
        Origin::Named(name) => secret.marker("lattice-peks 2 item", (name, reading)),
    }
}

/// What all versions of a document have in common.
fn origin_mark(secret: &SenderSecret, origin: &Origin) -> Mark {
    let marker = match origin {
        Origin::File(path) => {
            secret.marker("lattice-peks 2 file origin", path.as_os_str().as_encoded_bytes())
        }
        Origin::Named(name) => secret.marker("lattice-peks 2 item origin", name),
    };
    marker.mark()
}

/// Passes content through, and fails at its end if it does not have the expected mark.
fn unchanged(content: impl Read, mut marker: Marker, expected: Mark) -> impl Read {
    Tap::new(content, move |bytes: &[u8]| {
        marker.update(bytes);
        if bytes.is_empty() && marker.mark() != expected {
            return Err(io::Error::other("it changed while it was being read; put it again"));
        }
        Ok(())
    })
}

/// The text of a gzip file, once all of it has proved sound. Its checksum comes last, and lines
/// that were stored before a fault would pass for the whole log.
fn unzipped(content: impl Read, file: Option<&File>) -> io::Result<Box<dyn Read + '_>> {
    let unsound = |error: io::Error| {
        let advice = "nothing of it was stored; fetch it again, or put what `zcat` gives of it";
        io::Error::new(error.kind(), format!("{error}, so {advice}"))
    };
    let mut text = Gunzip::new(content);
    let Some(mut file) = file else { return Ok(Box::new(set_aside(text).map_err(unsound)?)) };
    io::copy(&mut text, &mut io::sink()).map_err(unsound)?;
    let len = file.stream_position()?;
    file.rewind()?;
    Ok(Box::new(Gunzip::new(file.take(len))))
}

/// Copies content to a temporary file under a throwaway key, and reads it from there.
fn set_aside(mut content: impl Read) -> io::Result<Opener<BufReader<File>>> {
    let mut key = Zeroizing::new([0; 32]);
    peks_record::os_rng().fill_bytes(&mut *key);
    let mut sealer = Sealer::new(&key, tempfile::tempfile()?);
    io::copy(&mut content, &mut sealer)?;
    let mut file = sealer.finish()?;
    file.rewind()?;
    Ok(Opener::new(&key, BufReader::new(file)))
}
