//! Outlook's mail: a `.msg` file, or the `winmail.dat` that it attaches. Both hold a message's MAPI
//! properties ([MS-OXPROPS]), from which a MIME mail is written.
//!
//! [MS-OXPROPS]: https://learn.microsoft.com/openspecs/exchange_server_protocols/ms-oxprops

mod mime;
mod msg;
mod tnef;

use std::collections::HashMap;
use std::io;

use encoding_rs::{Encoding, UTF_16LE, WINDOWS_1252};
use peks_text::extract::{Finder, Found};

pub(super) use self::msg::PROPERTIES;

pub(super) fn read_msg(file: &mut msg::File<'_>, found: &mut Finder<'_>) -> io::Result<()> {
    give(&msg::message(file)?, found)
}

pub(super) fn read_tnef(bytes: &[u8], found: &mut Finder<'_>) -> io::Result<()> {
    give(&tnef::message(bytes), found)
}

fn give(message: &Message, found: &mut Finder<'_>) -> io::Result<()> {
    let mut faults = Vec::new();
    found(Found::Mail(&mime::write(message, &mut faults)))?;
    faults.into_iter().try_for_each(|fault| found(Found::Fault(fault)))
}

/// The ids of the properties that are read.
mod id {
    pub(super) const SUBJECT: u16 = 0x0037;
    pub(super) const SUBMIT_TIME: u16 = 0x0039;
    pub(super) const TRANSPORT_HEADERS: u16 = 0x007D;
    pub(super) const RECIPIENT_TYPE: u16 = 0x0C15;
    pub(super) const SENDER_NAME: u16 = 0x0C1A;
    pub(super) const SENDER_ADDRESS: u16 = 0x0C1F;
    pub(super) const DELIVERY_TIME: u16 = 0x0E06;
    pub(super) const BODY: u16 = 0x1000;
    pub(super) const RTF_BODY: u16 = 0x1009;
    pub(super) const HTML_BODY: u16 = 0x1013;
    pub(super) const DISPLAY_NAME: u16 = 0x3001;
    pub(super) const ADDRESS: u16 = 0x3003;
    pub(super) const CREATION_TIME: u16 = 0x3007;
    pub(super) const ATTACHED_DATA: u16 = 0x3701;
    pub(super) const SHORT_FILE_NAME: u16 = 0x3704;
    pub(super) const FILE_NAME: u16 = 0x3707;
    pub(super) const MEDIA_TYPE: u16 = 0x370E;
    pub(super) const CONTENT_ID: u16 = 0x3712;
    pub(super) const SMTP_ADDRESS: u16 = 0x39FE;
    pub(super) const INTERNET_CODE_PAGE: u16 = 0x3FDE;
    pub(super) const CODE_PAGE: u16 = 0x3FFD;
    pub(super) const SENDER_SMTP_ADDRESS: u16 = 0x5D01;
}

/// The types of properties that are told apart.
mod kind {
    pub(super) const INTEGER: u16 = 0x0003;
    pub(super) const OBJECT: u16 = 0x000D;
    /// A string in the message's code page.
    pub(super) const NARROW: u16 = 0x001E;
    pub(super) const WIDE: u16 = 0x001F;
    pub(super) const TIME: u16 = 0x0040;
    pub(super) const BINARY: u16 = 0x0102;
}

#[derive(Default)]
struct Message {
    properties: Properties,
    recipients: Vec<Properties>,
    attachments: Vec<Attachment>,
    /// Not all of it could be read.
    is_damaged: bool,
}

#[derive(Default)]
struct Attachment {
    properties: Properties,
    /// Present if it is another message.
    message: Option<Message>,
}

/// The type and the bytes of each property, by its id.
#[derive(Default)]
struct Properties(HashMap<u16, (u16, Vec<u8>)>);

impl Properties {
    fn bytes(&self, id: u16) -> Option<&[u8]> {
        self.0.get(&id).map(|(_, bytes)| &bytes[..])
    }

    fn integer(&self, id: u16) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes(id)?.first_chunk()?))
    }

    /// A time, in seconds since 1970.
    fn time(&self, id: u16) -> Option<i64> {
        const TICKS_A_SECOND: i64 = 10_000_000;
        const SECONDS_FROM_1601: i64 = 11_644_473_600;
        let ticks = i64::from_le_bytes(*self.bytes(id)?.first_chunk()?);
        Some(ticks / TICKS_A_SECOND - SECONDS_FROM_1601)
    }

    /// The first of these strings that is not blank.
    fn text(&self, ids: &[u16], narrow: &'static Encoding) -> Option<String> {
        ids.iter().find_map(|id| {
            let (kind, bytes) = self.0.get(id)?;
            let encoding = if *kind == kind::WIDE { UTF_16LE } else { narrow };
            let text = encoding.decode(bytes).0.trim_end_matches('\0').to_owned();
            (!text.trim().is_empty()).then_some(text)
        })
    }

    /// The first of these code pages that is given, or else that of western Windows.
    fn encoding(&self, ids: [u16; 2]) -> &'static Encoding {
        let given = |id| codepage::to_encoding_no_replacement(self.integer(id)?.try_into().ok()?);
        ids.into_iter().find_map(given).unwrap_or(WINDOWS_1252)
    }
}
