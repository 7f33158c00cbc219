//! Microsoft Office's documents, old and new.

use std::io::{self, BufReader, Cursor};

use cfb::CompoundFile;
use office_oxide::{Document, DocumentFormat, OfficeError, doc, ppt, xls};
use peks_text::Unindexed;
use peks_text::extract::{Finder, Found};

use super::archive::Zip;
use super::{open_document, outlook};

/// A compound file says what it is by the names of its streams.
pub(super) fn read_compound(bytes: Vec<u8>, found: &mut Finder<'_>) -> io::Result<()> {
    let mut file = CompoundFile::open(Cursor::new(&bytes[..]))?;
    let format = if file.exists("WordDocument") {
        DocumentFormat::Doc
    } else if file.exists("Workbook") || file.exists("Book") {
        DocumentFormat::Xls
    } else if file.exists("PowerPoint Document") {
        DocumentFormat::Ppt
    } else if file.exists(outlook::PROPERTIES) {
        return outlook::read_msg(&mut file, found);
    } else if file.exists("EncryptedPackage") {
        return Err(Unindexed::Locked.into());
    } else {
        return Err(Unindexed::NotText.into());
    };
    read(bytes, format, found)
}

pub(super) fn read(
    bytes: Vec<u8>,
    format: DocumentFormat,
    found: &mut Finder<'_>,
) -> io::Result<()> {
    let document = Document::from_reader(Cursor::new(bytes), format).map_err(reason_for)?;
    found(Found::Text(&document.plain_text()))?;
    if document.damage().iter().any(|damage| damage.is_loss()) {
        found(Found::Fault(Unindexed::Damaged))?;
    }
    Ok(())
}

/// Of a slide's page of notes, the library reads only the box that PowerPoint puts there.
pub(super) fn read_note_pages(zip: &mut Zip<'_>, found: &mut Finder<'_>) -> io::Result<()> {
    for page in zip.names_beginning("ppt/notesSlides/notesSlide") {
        found(Found::Aside(&open_document::text_of(&mut BufReader::new(zip.file(&page)?))?))?;
    }
    Ok(())
}

fn reason_for(error: OfficeError) -> Unindexed {
    match error {
        OfficeError::Doc(doc::DocError::Encrypted)
        | OfficeError::Xls(xls::XlsError::Encrypted)
        | OfficeError::Ppt(ppt::PptError::Encrypted) => Unindexed::Locked,
        _ => Unindexed::Damaged,
    }
}
