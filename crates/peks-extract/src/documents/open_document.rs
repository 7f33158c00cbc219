//! OpenDocument's texts, spreadsheets and presentations, which all keep their words in paragraphs.

use std::io::{self, BufRead, BufReader, Read};

use peks_text::Unindexed;
use peks_text::extract::{Finder, Found};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

use super::archive::Zip;
use super::damaged;

pub(super) fn read(zip: &mut Zip<'_>, found: &mut Finder<'_>) -> io::Result<()> {
    if is_locked(zip)? {
        return Err(Unindexed::Locked.into());
    }
    found(Found::Text(&text_of(&mut BufReader::new(zip.file("content.xml")?))?))?;
    // Headers and footers belong to the styles of pages.
    if zip.has("styles.xml") {
        found(Found::Text(&text_of(&mut BufReader::new(zip.file("styles.xml")?))?))?;
    }
    Ok(())
}

fn is_locked(zip: &mut Zip<'_>) -> io::Result<bool> {
    let mut manifest = String::new();
    if let Ok(mut file) = zip.file("META-INF/manifest.xml") {
        file.read_to_string(&mut manifest)?;
    }
    Ok(manifest.contains(":encryption-data"))
}

/// The text of the document, or of a note in it.
#[derive(Default)]
struct Flow {
    text: String,
    /// How many paragraphs are open. Text outside any is no part of the document.
    paragraphs: usize,
}

/// The text in the paragraphs of some XML.
pub(super) fn text_of(xml: &mut dyn BufRead) -> io::Result<String> {
    let mut reader = Reader::from_reader(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut flow = Flow::default();
    // A note or a comment stands where it is anchored, which may be within a word. So the flow
    // around it waits here, and its text goes last.
    let mut interrupted = Vec::new();
    let mut notes = String::new();
    let is_note = |name: &str| matches!(name, "note" | "annotation" | "text-box");
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "p" | "h" => flow.paragraphs += 1,
                "s" | "tab" => flow.text.push(' '),
                "line-break" | "br" => flow.text.push('\n'),
                name if is_note(name) => interrupted.push(std::mem::take(&mut flow)),
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "p" | "h" => {
                    flow.paragraphs -= 1;
                    flow.text.push('\n');
                }
                name if is_note(name) => {
                    let outer = interrupted.pop().expect("the reader matches ends with starts");
                    let note = std::mem::replace(&mut flow, outer);
                    // On a slide, a box of text interrupts nothing.
                    let after = if flow.paragraphs == 0 { &mut flow.text } else { &mut notes };
                    after.push_str(&note.text);
                }
                _ => {}
            },
            Event::Text(text) if flow.paragraphs > 0 => flow.text.push_str(&text),
            Event::CData(text) if flow.paragraphs > 0 => flow.text.push_str(&text),
            Event::GeneralRef(name) if flow.paragraphs > 0 => {
                flow.text.push_str(&unescape(&format!("&{};", &*name)).map_err(damaged)?);
            }
            Event::Eof => return Ok(flow.text + &notes),
            _ => {}
        }
    }
}
