//! An Outlook message, written as the MIME mail that it stands for.

use encoding_rs::Encoding;
use mail_builder::headers::Header;
use mail_builder::headers::address::Address;
use mail_builder::headers::date::Date;
use mail_builder::headers::text::Text;
use mail_builder::mime::MimePart;
use peks_text::Unindexed;

use super::{Attachment, Message, Properties, id};
use crate::documents::rtf;

/// Each header of recipients, with their type.
const RECIPIENTS: [(&str, u32); 3] = [("To", 1), ("Cc", 2), ("Bcc", 3)];

/// Adds to `faults` what could not be read.
pub(super) fn write(message: &Message, faults: &mut Vec<Unindexed>) -> Vec<u8> {
    faults.extend(message.is_damaged.then_some(Unindexed::Damaged));
    let narrow = message.properties.encoding([id::CODE_PAGE, id::INTERNET_CODE_PAGE]);
    let mut parts = Vec::from_iter(body(&message.properties, narrow, faults));
    for attachment in &message.attachments {
        parts.push(attached(attachment, narrow, faults));
    }
    let mut mail = headers(message, narrow);
    let whole = if parts.is_empty() {
        MimePart::new("text/plain", "")
    } else {
        MimePart::new("multipart/mixed", parts)
    };
    whole.write_part(&mut mail);
    mail
}

fn headers(message: &Message, narrow: &'static Encoding) -> Vec<u8> {
    let properties = &message.properties;
    let mut out = Vec::new();
    let sender_address = [id::SENDER_SMTP_ADDRESS, id::SENDER_ADDRESS];
    if let Some(sender) = address(properties, id::SENDER_NAME, sender_address, narrow) {
        write_header("From", &sender, &mut out);
    }
    for (name, kind) in RECIPIENTS {
        let of_kind = |recipient: &&Properties| {
            recipient.integer(id::RECIPIENT_TYPE).unwrap_or(1) & 3 == kind
        };
        let address_of =
            |one| address(one, id::DISPLAY_NAME, [id::SMTP_ADDRESS, id::ADDRESS], narrow);
        let list: Vec<_> =
            message.recipients.iter().filter(of_kind).filter_map(address_of).collect();
        if !list.is_empty() {
            write_header(name, &Address::new_list(list), &mut out);
        }
    }
    if let Some(subject) = properties.text(&[id::SUBJECT], narrow) {
        write_header("Subject", &Text::new(subject), &mut out);
    }

    // The header that the mail came with has its sender's time zone, which the properties lack.
    let original = properties.text(&[id::TRANSPORT_HEADERS], narrow).unwrap_or_default();
    let times = [id::SUBMIT_TIME, id::DELIVERY_TIME, id::CREATION_TIME];
    if let Some(date) = original.lines().find(|line| line.starts_with("Date: ")) {
        out.extend([date, "\r\n"].concat().bytes());
    } else if let Some(time) = times.into_iter().find_map(|id| properties.time(id)) {
        write_header("Date", &Date::new(time), &mut out);
    }
    out.extend(b"MIME-Version: 1.0\r\n");
    out
}

fn write_header(name: &str, value: &impl Header, out: &mut Vec<u8>) {
    out.extend([name, ": "].concat().bytes());
    value.write_header(out, name.len() + 2);
}

fn address(
    properties: &Properties,
    name: u16,
    addresses: [u16; 2],
    narrow: &'static Encoding,
) -> Option<Address<'static>> {
    let name = properties.text(&[name], narrow);
    // Within Exchange, an address is a path in its directory, which nobody would search for.
    let address = properties.text(&addresses, narrow).filter(|address| !address.starts_with('/'));
    (name.is_some() || address.is_some())
        .then(|| Address::new_address(name, address.unwrap_or_default()))
}

/// Outlook keeps up to three forms of one text.
fn body(
    properties: &Properties,
    narrow: &'static Encoding,
    faults: &mut Vec<Unindexed>,
) -> Option<MimePart<'static>> {
    if let Some(text) = properties.text(&[id::BODY], narrow) {
        return Some(MimePart::new("text/plain", text));
    }
    let of_html = properties.encoding([id::INTERNET_CODE_PAGE, id::CODE_PAGE]);
    if let Some(html) = properties.text(&[id::HTML_BODY], of_html) {
        return Some(MimePart::new("text/html", html));
    }
    let Some(rtf) = decompressed(properties.bytes(id::RTF_BODY)?) else {
        faults.push(Unindexed::Damaged);
        return None;
    };
    // The library has made a character of each byte.
    let (text, fault) = rtf::text_of(&Vec::from_iter(rtf.chars().map(|c| c as u8)));
    faults.extend(fault);
    Some(MimePart::new("text/plain", text))
}

/// The library believes the length that a header states, and a panic would cost the whole mail.
fn decompressed(rtf: &[u8]) -> Option<String> {
    let (header, data) = rtf.split_first_chunk::<16>()?;
    let [_, stated_len, method, _] = header.as_chunks().0 else { return None };
    // Compression gives at most 17 bytes for 2.
    let most = if method == b"MELA" { data.len() } else { data.len().saturating_mul(9) };
    let is_possible = u32::from_le_bytes(*stated_len) as usize <= most;
    is_possible.then(|| compressed_rtf::decompress_rtf(rtf).ok())?
}

fn attached<'a>(
    attachment: &'a Attachment,
    narrow: &'static Encoding,
    faults: &mut Vec<Unindexed>,
) -> MimePart<'a> {
    let text = |ids: &[u16]| attachment.properties.text(ids, narrow);
    let name = text(&[id::FILE_NAME, id::SHORT_FILE_NAME, id::DISPLAY_NAME]).unwrap_or_default();
    if let Some(message) = &attachment.message {
        return MimePart::new("message/rfc822", write(message, faults)).attachment(name);
    }
    let Some(data) = attachment.properties.bytes(id::ATTACHED_DATA) else {
        // It is an embedded object, or a link to a file.
        faults.push(Unindexed::NotText);
        return MimePart::new("text/plain", "").attachment(name);
    };
    let media_type = text(&[id::MEDIA_TYPE]).unwrap_or_default();
    // A signed mail's one attachment is its whole MIME body.
    if media_type == "multipart/signed" {
        return MimePart::raw(data);
    }
    // Anything but a picture is better known by its content.
    let is_picture = media_type.starts_with("image/");
    let part = MimePart::new(
        if is_picture { media_type } else { "application/octet-stream".into() },
        data,
    );
    match text(&[id::CONTENT_ID]) {
        Some(content_id) if is_picture => part.inline().cid(content_id),
        _ => part.attachment(name),
    }
}
