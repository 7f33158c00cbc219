//! A `.msg` file (MS-OXMSG): a compound file with a stream for each long property, one for all the
//! short ones, and a folder for each recipient and attachment.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use cfb::CompoundFile;

use super::{Attachment, Message, Properties, kind};

pub(crate) type File<'a> = CompoundFile<Cursor<&'a [u8]>>;

/// The stream of short properties.
pub(crate) const PROPERTIES: &str = "__properties_version1.0";
/// After this come a long property's id and type, in hexadecimal.
const LONG_PROPERTY: &str = "__substg1.0_";
const ATTACHED_MESSAGE: &str = "__substg1.0_3701000D";

/// What stands before the short properties of the file's own message, of an attached one, and of a
/// recipient or attachment.
const OUTERMOST_HEADER_LEN: usize = 32;
const ATTACHED_HEADER_LEN: usize = 24;
const OTHER_HEADER_LEN: usize = 8;

pub(super) fn message(file: &mut File<'_>) -> io::Result<Message> {
    message_in(file, Path::new("/"), OUTERMOST_HEADER_LEN)
}

fn message_in(file: &mut File<'_>, folder: &Path, header_len: usize) -> io::Result<Message> {
    let properties = properties_in(file, folder, header_len)?;
    let mut message = Message { properties, ..Message::default() };
    for (_, recipient) in entries(file, folder, "__recip_")? {
        message.recipients.push(properties_in(file, &recipient, OTHER_HEADER_LEN)?);
    }
    for (_, attachment) in entries(file, folder, "__attach_")? {
        let inner = attachment.join(ATTACHED_MESSAGE);
        let is_message = file.exists(inner.join(PROPERTIES));
        message.attachments.push(Attachment {
            properties: properties_in(file, &attachment, OTHER_HEADER_LEN)?,
            message: is_message
                .then(|| message_in(file, &inner, ATTACHED_HEADER_LEN))
                .transpose()?,
        });
    }
    Ok(message)
}

fn properties_in(file: &mut File<'_>, folder: &Path, header_len: usize) -> io::Result<Properties> {
    let mut properties = Properties::default();
    let short = stream(file, &folder.join(PROPERTIES)).unwrap_or_default();
    // Each has its type, its id, four bytes of flags, and eight of value.
    for entry in short.get(header_len..).unwrap_or_default().chunks_exact(16) {
        let [kind, id] = [0, 2].map(|at| u16::from_le_bytes([entry[at], entry[at + 1]]));
        if matches!(kind, kind::INTEGER | kind::TIME) {
            properties.0.insert(id, (kind, entry[8..].to_vec()));
        }
    }
    for (tag, path) in entries(file, folder, LONG_PROPERTY)? {
        if let Ok(tag) = u32::from_str_radix(&tag, 16)
            && file.is_stream(&path)
        {
            properties.0.insert((tag >> 16) as u16, (tag as u16, stream(file, &path)?));
        }
    }
    Ok(properties)
}

/// What a folder has whose name begins so: the rest of each name, and its path.
fn entries(file: &File<'_>, folder: &Path, start: &str) -> io::Result<Vec<(String, PathBuf)>> {
    let entries = file.read_storage(folder)?.filter_map(|entry| {
        Some((entry.name().strip_prefix(start)?.to_owned(), entry.path().to_owned()))
    });
    Ok(entries.collect())
}

fn stream(file: &mut File<'_>, path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.open_stream(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
