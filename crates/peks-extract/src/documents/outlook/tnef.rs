//! `winmail.dat` (MS-OXTNEF): a row of attributes, of which some are lists of properties.

use super::{Attachment, Message, Properties, id, kind};

/// The signature, and a key that nothing uses.
const HEADER_LEN: usize = 6;
const GUID_LEN: usize = 16;
/// A property from this id on has a name as well.
const FIRST_NAMED: u16 = 0x8000;
/// In a type, this says that the property has a list of values.
const MULTIPLE: u16 = 0x1000;

mod attribute {
    pub(super) const SUBJECT: u16 = 0x8004;
    pub(super) const BODY: u16 = 0x800C;
    pub(super) const ATTACHED_DATA: u16 = 0x800F;
    pub(super) const FILE_NAME: u16 = 0x8010;
    /// The first of each attachment.
    pub(super) const RENDERING: u16 = 0x9002;
    pub(super) const MESSAGE_PROPERTIES: u16 = 0x9003;
    pub(super) const ATTACHMENT_PROPERTIES: u16 = 0x9005;
    pub(super) const CODE_PAGE: u16 = 0x9007;
}

pub(super) fn message(bytes: &[u8]) -> Message {
    let mut message = Message::default();
    let mut input = Input(bytes.get(HEADER_LEN..).unwrap_or_default());
    // Some relays add a line end.
    while !input.0.trim_ascii().is_empty() && !message.is_damaged {
        message.is_damaged = read_attribute(&mut input, &mut message).is_none();
    }
    for attachment in &mut message.attachments {
        if let Some((kind::OBJECT, object)) = attachment.properties.0.get_mut(&id::ATTACHED_DATA) {
            // An object begins with the id of its interface. A message is then a `winmail.dat` again.
            object.drain(..GUID_LEN.min(object.len()));
        }
    }
    message
}

fn read_attribute(input: &mut Input<'_>, message: &mut Message) -> Option<()> {
    let _level = input.take(1)?;
    let attribute = input.u32()? as u16;
    let len = input.u32()?;
    let value = input.take(len as usize)?;
    let _checksum = input.take(2)?;

    let of_message = &mut message.properties;
    let of_attachment = message.attachments.last_mut().map(|last| &mut last.properties);
    let (properties, id, kind) = match attribute {
        attribute::SUBJECT => (of_message, id::SUBJECT, kind::NARROW),
        attribute::BODY => (of_message, id::BODY, kind::NARROW),
        attribute::CODE_PAGE => (of_message, id::CODE_PAGE, kind::INTEGER),
        attribute::ATTACHED_DATA => (of_attachment?, id::ATTACHED_DATA, kind::BINARY),
        attribute::FILE_NAME => (of_attachment?, id::SHORT_FILE_NAME, kind::NARROW),
        attribute::MESSAGE_PROPERTIES => return read_properties(Input(value), of_message),
        attribute::ATTACHMENT_PROPERTIES => return read_properties(Input(value), of_attachment?),
        attribute::RENDERING => {
            message.attachments.push(Attachment::default());
            return Some(());
        }
        _ => return Some(()),
    };
    properties.0.insert(id, (kind, value.to_vec()));
    Some(())
}

fn read_properties(mut input: Input<'_>, properties: &mut Properties) -> Option<()> {
    for _ in 0..input.u32()? {
        let tag = input.u32()?;
        let (id, kind) = ((tag >> 16) as u16, tag as u16);
        if id >= FIRST_NAMED {
            input.take(GUID_LEN)?;
            let is_number = input.u32()? == 0;
            input.value(is_number.then_some(4))?;
        }
        let fixed_len = match kind & !MULTIPLE {
            kind::NARROW | kind::WIDE | kind::BINARY | kind::OBJECT => None,
            // A double, money, a date, a long integer and a time.
            0x05 | 0x06 | 0x07 | 0x14 | kind::TIME => Some(8),
            0x48 => Some(GUID_LEN),
            _ => Some(4),
        };
        let count = if fixed_len.is_none() || kind & MULTIPLE != 0 { input.u32()? } else { 1 };
        for _ in 0..count {
            properties.0.insert(id, (kind, input.value(fixed_len)?.to_vec()));
        }
    }
    Some(())
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(*self.take(4)?.first_chunk()?))
    }

    /// A value has its length before it unless that is fixed, and is padded to four bytes.
    fn value(&mut self, fixed_len: Option<usize>) -> Option<&'a [u8]> {
        let len = fixed_len.or_else(|| Some(self.u32()? as usize))?;
        let value = self.take(len)?;
        self.take(len.next_multiple_of(4) - len)?;
        Some(value)
    }
}
