//! The descent through archives, compressions and documents, and its limits.

use std::cell::Cell;
use std::io::{self, Cursor, Read};

use super::{Content, Extractor, Found, Kind, MAX_DEPTH, MAX_LEN, MailTaker, Seekable};
use crate::extract::uncompressed_name;
use crate::mbox::Mbox;
use crate::read::{self, Reader, Section};
use crate::{Encoding, Format, Unindexed, detect};

/// What a member costs of the allowance beside its bytes, so that empty ones are bounded too.
const MEMBER_COST: u64 = 1 << 10;

/// How far a [`Reader`] has descended, and what it may still spend.
pub(crate) struct Nest<'a> {
    extractor: &'a dyn Extractor,
    /// How many more bytes may come out of all layers together.
    allowance: &'a Cell<u64>,
    /// How many more bytes may be held in memory. Each layer that is open has taken its own.
    room: u64,
    depth: usize,
    mails: Option<&'a mut MailTaker<'a>>,
    pub(super) has_given_mails: bool,
    is_mail: bool,
}

impl<'a> Nest<'a> {
    pub(super) fn new(
        extractor: &'a dyn Extractor,
        allowance: &'a Cell<u64>,
        mails: Option<&'a mut MailTaker<'a>>,
    ) -> Self {
        Self {
            extractor,
            allowance,
            room: MAX_LEN,
            depth: 0,
            mails,
            has_given_mails: false,
            is_mail: false,
        }
    }
}

/// Where some content lies, and what to read it as if it is text.
#[derive(Clone, Copy)]
struct Setting<'a> {
    name: &'a str,
    encoding: Option<Encoding>,
    /// It is the document itself, at most under some wrapping.
    is_outermost: bool,
}

impl<'a> Setting<'a> {
    /// The default encoding counts as none, so that a page may still declare its own.
    fn new(name: &'a str, encoding: Encoding, is_outermost: bool) -> Self {
        let encoding = Some(encoding).filter(|known| *known != Encoding::default());
        Self { name, encoding, is_outermost }
    }
}

impl<'a> Reader<'a> {
    /// Reads the document itself, and returns what it is, unless it could not be opened at all.
    pub(super) fn outermost(&mut self, content: &mut dyn Seekable) -> io::Result<Option<Format>> {
        let kind = Kind::of(&read::head(content)?);
        content.rewind()?;
        let Some(kind) = kind else {
            self.mail_from(content, true)?;
            return Ok(Some(Format::Mail));
        };
        let description = self.description;
        let setting = Setting::new(&description.name, description.encoding, true);
        match self.open(kind, setting, Content::Whole(content)) {
            Err(error) if Unindexed::of(&error) == Unindexed::NotExtracted => return Ok(None),
            outcome => self.note(outcome),
        }
        Ok(Some(if self.nest().is_mail { Format::SavedMail } else { Format::Document }))
    }

    /// Reads an attachment of a mail, as whatever it proves to be.
    pub(crate) fn attached(&mut self, name: &str, encoding: Encoding, content: Content<'_>) {
        let outcome = self.file(Setting::new(name, encoding, false), content);
        self.note(outcome);
    }

    fn nest(&mut self) -> &mut Nest<'a> {
        self.nest.as_mut().expect("only a reader with a nest descends")
    }

    /// A failure costs only the words of what was being read.
    fn note(&mut self, outcome: io::Result<()>) {
        // A parser may have hidden the reason in an error of its own.
        let is_spent = self.nest().allowance.get() == 0;
        let reason = |error| if is_spent { Unindexed::Expands } else { Unindexed::of(&error) };
        self.facts.note(outcome.err().map(reason));
    }

    fn file(&mut self, setting: Setting<'_>, mut content: Content<'_>) -> io::Result<()> {
        let head = read::head(&mut content)?;
        if let Some(kind) = Kind::of(&head) {
            return match content {
                Content::Whole(whole) => {
                    whole.rewind()?;
                    self.open(kind, setting, Content::Whole(whole))
                }
                Content::Stream(rest) => self.open_stream(kind, setting, &mut head.chain(rest)),
            };
        }
        let detected = detect(setting.name, &head, setting.encoding);
        let content = &mut head.chain(content);
        match detected.format {
            Format::Binary => Err(Unindexed::NotText.into()),
            Format::Mail => {
                self.nest().is_mail |= setting.is_outermost;
                self.deeper(|reader| reader.mail_from(content, setting.is_outermost))
            }
            Format::Mbox => self.deeper(|reader| reader.mbox(content)),
            format => self.text(content, detected.encoding, format == Format::Html),
        }
    }

    fn mbox(&mut self, content: &mut dyn Read) -> io::Result<()> {
        let mut mbox = Mbox::new(content);
        while !self.sink.is_full()
            && let Some(mut message) = mbox.next_message()?
        {
            self.mail_from(&mut message, false)?;
        }
        Ok(())
    }

    /// Opens a stream, which for most kinds means holding all of it.
    fn open_stream(
        &mut self,
        kind: Kind,
        setting: Setting<'_>,
        content: &mut dyn Read,
    ) -> io::Result<()> {
        if kind.streams() {
            return self.open(kind, setting, Content::Stream(content));
        }
        let room = self.nest().room;
        let mut bytes = Vec::new();
        let len = content.take(room).read_to_end(&mut bytes)? as u64;
        if len == room {
            return Err(Unindexed::DocumentTooLarge.into());
        }
        self.nest().room -= len;
        let outcome = self.open(kind, setting, Content::Whole(&mut Cursor::new(bytes)));
        self.nest().room += len;
        outcome
    }

    fn open(&mut self, kind: Kind, setting: Setting<'_>, content: Content<'_>) -> io::Result<()> {
        let extractor = self.nest().extractor;
        let encoding = setting.encoding.unwrap_or_default();
        self.deeper(|reader| {
            extractor.open(kind, content, encoding, &mut |found| reader.take(setting, found))
        })
    }

    /// Every way by which a file can hold another leads through here.
    fn deeper(&mut self, read: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        if self.nest().depth == MAX_DEPTH {
            return Err(Unindexed::TooDeep.into());
        }
        self.nest().depth += 1;
        let outcome = read(self);
        self.nest().depth -= 1;
        outcome
    }

    fn take(&mut self, setting: Setting<'_>, found: Found<'_>) -> io::Result<()> {
        let allowance = self.nest().allowance;
        // However much text there is, every mail that is to be a record must still be met.
        if self.sink.is_full() && !self.gives_mails(setting) {
            return Err(Unindexed::DocumentTooLarge.into());
        }
        match found {
            Found::Text(text) => self.sink.passage(Section::Body, text),
            Found::Aside(text) => self.sink.passage(Section::Other, text),
            Found::Fault(reason) => self.facts.note([reason]),
            Found::Page(page) => {
                self.text(&mut Metered { content: page, allowance }, Encoding::default(), true)?;
            }
            Found::Mail(mail) => {
                spend(allowance, mail.len() as u64)?;
                self.nest().is_mail |= setting.is_outermost;
                self.mail_from(&mut { mail }, setting.is_outermost)?;
            }
            Found::Wrapped(content) => {
                let setting = Setting { name: uncompressed_name(setting.name), ..setting };
                self.file(setting, Content::Stream(&mut Metered { content, allowance }))?;
            }
            Found::Member(path, content) => {
                spend(allowance, MEMBER_COST)?;
                let content = &mut Metered { content, allowance };
                let outcome = self.within(Some(path), |r| r.member(setting, path, content));
                self.note(outcome);
            }
        }
        Ok(())
    }

    fn gives_mails(&mut self, archive: Setting<'_>) -> bool {
        archive.is_outermost && self.nest().mails.is_some()
    }

    fn member(&mut self, archive: Setting<'_>, path: &str, rest: &mut dyn Read) -> io::Result<()> {
        self.sink.passage(Section::Attachment, path);
        self.facts.attachments = self.facts.attachments.saturating_add(1);

        let head = read::head(rest)?;
        let is_given = self.gives_mails(archive)
            && matches!(detect(path, &head, None).format, Format::Mail | Format::Mbox)
            && Kind::of(&head).is_none();
        let content = &mut head.chain(rest);
        let nest = self.nest();
        if let Some(mails) = nest.mails.as_mut().filter(|_| is_given) {
            nest.has_given_mails = true;
            return mails(path, content);
        }
        if self.sink.is_full() {
            return Ok(());
        }
        let setting = Setting { name: path, is_outermost: false, ..archive };
        self.file(setting, Content::Stream(content))
    }
}

fn spend(allowance: &Cell<u64>, len: u64) -> io::Result<()> {
    allowance.set(allowance.get().saturating_sub(len));
    if allowance.get() == 0 { Err(Unindexed::Expands.into()) } else { Ok(()) }
}

/// Pays for what is read through it, and gives each failure as the reason for a mark.
struct Metered<'a> {
    content: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.content.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => Unindexed::of(&error).into(),
        })?;
        spend(self.allowance, len as u64)?;
        Ok(len)
    }
}
