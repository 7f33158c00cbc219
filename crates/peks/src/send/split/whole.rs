//! A file or a mail that is one record, and its mark.

use std::fs::File;
use std::io::{Cursor, Read};

use peks_seal::{Draft, Mark, Marker};
use peks_text::{Description, Format};

use super::Splitter;
use super::content::{Kept, start_of};
use crate::secret::random_mark;
use crate::send::extract::Body;
use crate::send::item::Origin;
use crate::send::upload::MAX_BATCHED_LEN;
use crate::{Error, SenderSecret};

/// A file or a mail that has been read once, and so has its mark.
pub(super) struct Whole<'a> {
    pub(super) mark: Mark,
    pub(super) description: Description,
    pub(super) content: Kept<'a>,
}

impl Splitter<'_, '_> {
    /// Adds one record.
    pub(super) fn document(
        &mut self,
        description: Description,
        content: &mut dyn Read,
        origin: Option<&Origin>,
        file: Option<&File>,
    ) -> Result<(), Error> {
        if origin.is_some() {
            let whole = self.read_whole(description, content, origin, file)?;
            return self.add(whole, origin);
        }
        // An event's id does not depend on its content, which therefore streams.
        let start = start_of(content).map_err(Error::file(&description.name))?;
        let draft = self.draft(random_mark(), description, None)?;
        if (start.len() as u64) < MAX_BATCHED_LEN {
            return self.uploader.add(draft, start);
        }
        let content = Cursor::new(start).chain(content);
        self.uploader.add_large(draft, |description| Body::of_stream(description, content))
    }

    pub(super) fn read_whole<'f>(
        &self,
        description: Description,
        content: &mut dyn Read,
        origin: Option<&Origin>,
        file: Option<&'f File>,
    ) -> Result<Whole<'f>, Error> {
        let mut marker = content_marker(&self.uploader.sender.secret, origin, &description);
        let content =
            Kept::read(content, file, &mut marker).map_err(Error::file(&description.name))?;
        Ok(Whole { mark: marker.mark(), description, content })
    }

    pub(super) fn add(&mut self, whole: Whole<'_>, origin: Option<&Origin>) -> Result<(), Error> {
        let draft = self.draft(whole.mark, whole.description, origin)?;
        match whole.content {
            Kept::Small(bytes) => self.uploader.add(draft, bytes),
            Kept::Large(content) => {
                self.uploader.add_large(draft, |description| Body::of_file(description, content))
            }
        }
    }

    /// The draft of the record that is added next.
    pub(super) fn draft(
        &mut self,
        mark: Mark,
        description: Description,
        origin: Option<&Origin>,
    ) -> Result<Draft, Error> {
        let secret = &self.uploader.sender.secret;
        // Mail is exported by its id, so it does not matter which version of one is current.
        if let Some(origin) = origin.filter(|_| description.format != Format::Mail) {
            self.uploader.set_origin(mark, origin_mark(secret, origin))?;
        }
        let mut draft = Draft::new(secret, mark, description);
        draft.is_revived = self.options.again && draft.description.format == Format::Mail;
        Ok(draft)
    }
}

/// Starts the mark of a document. One that is read another way is another record, since it has
/// other words. What extraction then finds it to be does not count.
fn content_marker(
    secret: &SenderSecret,
    origin: Option<&Origin>,
    description: &Description,
) -> Marker {
    let reading = (description.format, description.encoding, description.keywords_only);
    match origin {
        Some(Origin::File(path)) => {
            secret.marker("lattice-peks 1 document", (path.as_os_str().as_encoded_bytes(), reading))
        }
        Some(Origin::Named(name)) => secret.marker("lattice-peks 2 item", (name, reading)),
        None => secret.marker("lattice-peks 2 event", random_mark()),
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
