//! Compressed files and archives, which may hold logs and mails that are records of their own.

use std::io::{self, Read};

use peks_extract::Decompressed;
use peks_store::Presence;
use peks_text::extract::{Kind, Seekable};
use peks_text::{Description, Format, Unindexed};

use super::Splitter;
use super::whole::Whole;
use crate::Error;
use crate::send::extract::{Body, is_archive};
use crate::send::item::{Described, Input, Origin};

impl Splitter<'_, '_> {
    /// Stores what a compressed log, mail or mbox holds, as if it had not been compressed.
    pub(super) fn packed(
        &mut self,
        mut whole: Whole<'_>,
        kind: Kind,
        inner: Description,
        input: &Input,
    ) -> Result<(), Error> {
        let origin = input.origin.as_ref();
        // The first release stored all of these but gzipped logs as they are, and an upgrade finds
        // their words there. For a mail that is the former mark, and the others must ask for it.
        let may_be_whole = match inner.format {
            Format::Log => kind != Kind::Gzip,
            format => format == Format::Mbox,
        };
        if may_be_whole
            && matches!(origin, Some(Origin::File(_)))
            && self.uploader.sender.presence([whole.mark].into_iter())? != [Presence::Absent]
        {
            return self.add(whole, origin);
        }

        // A checksum comes last, and what was stored before a fault would pass for the whole.
        let unreadable = Error::file(inner.name.clone());
        let check = |packed: &mut dyn Seekable| {
            io::copy(&mut Decompressed::new(kind, packed)?, &mut io::sink())
        };
        if let Err(fault) = whole.content.lend(check).map_err(&unreadable)? {
            // It may be the only copy, and what can be read of it is then still found.
            if inner.format != Format::Log {
                return self.add(whole, origin);
            }
            let advice = "nothing of it was stored; fetch it again, or decompress it and put that";
            return Err(unreadable(io::Error::new(fault.kind(), format!("{fault}, so {advice}"))));
        }

        let text = &mut Decompressed::new(kind, whole.content.into_file()).map_err(&unreadable)?;
        match inner.format {
            Format::Log => self.log(origin, inner, text),
            Format::Mbox => self.mbox(input, inner, text),
            _ => self.mail(input, inner, text, None, |_| whole.mark).map(drop),
        }
    }

    /// Stores a file whole. If it is an archive, each mail in it becomes a record as well.
    pub(super) fn maybe_archive(
        &mut self,
        mut whole: Whole<'_>,
        kind: Kind,
        input: &Input,
    ) -> Result<(), Error> {
        let origin = input.origin.as_ref();
        let unreadable = Error::file(whole.description.name.clone());
        if !whole.content.lend(|content| is_archive(kind, content)).map_err(&unreadable)? {
            return self.add(whole, origin);
        }
        // The archive goes last, so a store that has it has had all its mails.
        let mut draft = self.draft(whole.mark, whole.description, origin)?;
        let is_lacking = self.uploader.lacks(&draft)?;
        if !is_lacking && !self.options.again {
            return Ok(());
        }
        let mut failure = None;
        let mut take_mails = |path: &str, content: &mut dyn Read| {
            if failure.is_some() {
                return Ok(());
            }
            match self.mails(input.member(path), content) {
                // The archive is marked for that, and still has the bytes.
                Err(Error::File { cause, .. }) if is_damage(&cause) => return Err(cause),
                outcome => failure = outcome.err(),
            }
            Ok(())
        };
        let content = whole.content.into_file();
        let body = Body::extracted(&mut draft.description, content, Some(&mut take_mails));
        failure.map_or(Ok(()), Err)?;
        let body = body.map_err(unreadable)?;
        if is_lacking { self.uploader.stream(draft, body) } else { Ok(()) }
    }

    fn mails(&mut self, mut member: Input, content: &mut dyn Read) -> Result<(), Error> {
        self.place_member(&mut member);
        let (Described { description, .. }, mut content) =
            member.describe(content, self.options)?;
        self.records(&member, description, &mut content, None)
    }
}

/// Whether a member of an archive is at fault, and not this machine, whose disk may be full.
fn is_damage(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<Unindexed>())
}
