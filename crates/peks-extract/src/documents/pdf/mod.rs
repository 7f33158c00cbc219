//! PDF. `hayro` interprets each page, [`canvas`] takes the glyphs that it would draw, and [`layout`]
//! makes words and lines of them.

mod canvas;
mod layout;

use std::io;

use hayro_interpret::hayro_syntax::object::{self, Array, Dict, Stream};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::Affine;
use hayro_interpret::{Context, InterpreterCache, InterpreterSettings, RectExt, interpret_page};
use peks_text::Unindexed;
use peks_text::extract::{Finder, Found};

use self::canvas::Canvas;
use super::damaged;

pub(super) fn read(bytes: Vec<u8>, found: &mut Finder<'_>) -> io::Result<()> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Unindexed::Locked,
        LoadPdfError::Invalid => Unindexed::Damaged,
    })?;
    let cache = InterpreterCache::new();
    for page in pdf.pages().iter() {
        let frame = page.media_box().to_kurbo();
        let settings = InterpreterSettings::default();
        let mut context = Context::new(Affine::IDENTITY, frame, &cache, pdf.xref(), settings);
        let mut canvas = Canvas::default();
        interpret_page(page, &mut context, &mut canvas);

        let (text, other_readings) = layout::text_of(&canvas.glyphs);
        found(Found::Text(&text))?;
        other_readings.iter().try_for_each(|words| found(Found::Aside(words)))?;
        if canvas.is_illegible(frame.area()) {
            found(Found::Fault(Unindexed::Scan))?;
        }
        if page.page_stream().is_none() && page.raw().contains_key("Contents") {
            found(Found::Fault(Unindexed::Damaged))?;
        }
        annotations(page, found)?;
    }

    let root: Option<Dict<'_>> = pdf.xref().get(pdf.xref().root_id());
    let files = root.and_then(|root| root.get::<Dict<'_>>("Names")?.get("EmbeddedFiles"));
    files.map_or(Ok(()), |files| embedded_files(&files, found))
}

/// Comments, what has been typed into a form, and files that are pinned to the page.
fn annotations(page: &Page<'_>, found: &mut Finder<'_>) -> io::Result<()> {
    for annotation in dictionaries(page.raw(), "Annots") {
        if let Some(comment) = string(&annotation, "Contents") {
            found(Found::Text(&comment))?;
        }
        // As a rule the page has shown it already.
        if let Some(value) = string(&annotation, "V") {
            found(Found::Aside(&value))?;
        }
        if let Some(file) = annotation.get("FS") {
            embedded_file(&file, found)?;
        }
    }
    Ok(())
}

/// The files in a tree of names, such as all the documents of a portfolio.
fn embedded_files(tree: &Dict<'_>, found: &mut Finder<'_>) -> io::Result<()> {
    dictionaries(tree, "Names").try_for_each(|file| embedded_file(&file, found))?;
    dictionaries(tree, "Kids").try_for_each(|branch| embedded_files(&branch, found))
}

fn embedded_file(file: &Dict<'_>, found: &mut Finder<'_>) -> io::Result<()> {
    let stream = file.get::<Dict<'_>>("EF").and_then(|forms| forms.get::<Stream<'_>>("F"));
    let Some(stream) = stream else { return Ok(()) };
    let name = string(file, "UF").or_else(|| string(file, "F")).unwrap_or_default();
    found(Found::Member(&name, &mut &stream.decoded().map_err(damaged)?[..]))
}

/// Those among the elements of an array.
fn dictionaries<'a>(holder: &Dict<'a>, key: &str) -> impl Iterator<Item = Dict<'a>> + use<'a> {
    let elements = holder.get::<Array<'a>>(key).map(|array| array.iter::<object::Object<'a>>());
    elements.into_iter().flatten().filter_map(object::Object::into_dict)
}

fn string(holder: &Dict<'_>, key: &str) -> Option<String> {
    let string: object::String<'_> = holder.get(key)?;
    // It has a byte order mark, or else PDF's own encoding, whose letters are nearly all Latin-1's.
    Some(encoding_rs::WINDOWS_1252.decode(string.as_bytes()).0.into_owned())
}
