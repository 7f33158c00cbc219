//! The metadata of record format 2: [tagged](crate::tagged) fields. A tag is never used again.

use std::sync::Arc;

use jiff::{SignedDuration, civil};
use peks_record::{Error, InboxId};
use peks_text::{Date, Description, Encoding, Facts, Format, MailFacts, Rules, Unindexed};
use prost::Message;

use crate::{ContentId, Draft, Fingerprint, History, Link, Mark, Metadata, Signer, tagged};

const LAST_TAG: u32 = 34;
const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

#[derive(Message)]
#[prost(skip_debug)]
struct Fields {
    #[prost(uint32, repeated, tag = "1")]
    required: Vec<u32>,
    #[prost(bytes, tag = "2")]
    mark: Vec<u8>,
    #[prost(uint32, tag = "3")]
    format: u32,
    /// Absent for UTF-8.
    #[prost(string, optional, tag = "4")]
    encoding: Option<String>,
    #[prost(string, tag = "5")]
    name: String,
    #[prost(string, tag = "6")]
    source: String,
    #[prost(string, repeated, tag = "7")]
    labels: Vec<String>,
    #[prost(string, repeated, tag = "8")]
    keywords: Vec<String>,
    #[prost(message, required, tag = "9")]
    fallback_date: DateFields,
    #[prost(bool, tag = "10")]
    keywords_only: bool,
    #[prost(bool, tag = "11")]
    continues_line: bool,
    #[prost(message, optional, tag = "12")]
    link: Option<LinkFields>,
    #[prost(message, required, tag = "13")]
    first_date: DateFields,
    /// Absent if it is the first.
    #[prost(message, optional, tag = "14")]
    last_date: Option<DateFields>,
    #[prost(string, optional, tag = "15")]
    from: Option<String>,
    #[prost(string, optional, tag = "16")]
    subject: Option<String>,
    #[prost(uint32, tag = "17")]
    attachments: u32,
    #[prost(uint32, repeated, tag = "18")]
    unindexed: Vec<u32>,
    #[prost(bytes, optional, tag = "19")]
    sender: Option<Vec<u8>>,
    #[prost(int64, optional, tag = "20")]
    first_arrival: Option<i64>,
    #[prost(bytes, repeated, tag = "21")]
    earlier_inboxes: Vec<Vec<u8>>,
    #[prost(bool, tag = "22")]
    after_expiry: bool,
    /// Absent for the first.
    #[prost(uint32, optional, tag = "23")]
    rules: Option<u32>,
    #[prost(bool, tag = "24")]
    is_verbatim: bool,
    #[prost(bool, tag = "25")]
    has_mails_apart: bool,
    #[prost(bool, tag = "26")]
    is_extracted: bool,
    #[prost(message, optional, tag = "27")]
    mail: Option<MailFields>,
    #[prost(message, optional, tag = "28")]
    fingerprint: Option<FingerprintFields>,
    /// Each in Borsh, as a note has it.
    #[prost(bytes, repeated, tag = "29")]
    placements: Vec<Vec<u8>>,
    #[prost(uint32, tag = "30")]
    folder_labels: u32,
    #[prost(bool, tag = "31")]
    is_revived: bool,
    /// This and the next two are in Borsh.
    #[prost(bytes, optional, tag = "32")]
    clock: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "33")]
    signature: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "34")]
    merged: Option<Vec<u8>>,
}

#[derive(Message)]
#[prost(skip_debug)]
struct MailFields {
    #[prost(string, tag = "1")]
    to: String,
    #[prost(string, tag = "2")]
    cc: String,
    #[prost(string, tag = "3")]
    bcc: String,
    #[prost(string, optional, tag = "4")]
    message_id: Option<String>,
    #[prost(string, repeated, tag = "5")]
    references: Vec<String>,
    #[prost(bool, tag = "6")]
    has_attachment: bool,
}

#[derive(Message)]
#[prost(skip_debug)]
struct FingerprintFields {
    #[prost(bytes, tag = "1")]
    id: Vec<u8>,
    #[prost(uint64, tag = "2")]
    crlf_len: u64,
}

/// An instant, with the offset that it was written in. A date without one is read as if in UTC.
#[derive(Message)]
#[prost(skip_debug)]
struct DateFields {
    #[prost(sint64, tag = "1")]
    seconds: i64,
    #[prost(sint32, optional, tag = "2")]
    offset: Option<i32>,
}

#[derive(Message)]
#[prost(skip_debug)]
struct LinkFields {
    #[prost(bytes, tag = "1")]
    root: Vec<u8>,
    #[prost(bytes, tag = "2")]
    after: Vec<u8>,
    #[prost(uint64, tag = "3")]
    offset: u64,
    #[prost(uint64, tag = "4")]
    line: u64,
    #[prost(bool, tag = "5")]
    fragment: bool,
}

pub(super) fn encode(metadata: &Metadata) -> Vec<u8> {
    let Metadata { draft, facts, fingerprint } = metadata.clone();
    let Draft { mark, description, link, sender, history, is_revived, signature, merged, .. } =
        draft;
    let is_utf8 = description.encoding == Encoding::default();
    tagged::encode(&Fields {
        required: Vec::new(),
        mark: mark.0.to_vec(),
        format: description.format.code().into(),
        encoding: (!is_utf8).then(|| description.encoding.to_string()),
        name: description.name,
        source: description.source,
        labels: description.labels,
        keywords: description.keywords,
        fallback_date: DateFields::new(description.date, description.offset),
        keywords_only: description.keywords_only,
        continues_line: description.continues_line,
        link: link.map(LinkFields::new),
        first_date: DateFields::new(facts.first, facts.offset),
        last_date: (facts.last != facts.first).then(|| DateFields::new(facts.last, facts.offset)),
        from: facts.from,
        subject: facts.subject,
        attachments: facts.attachments,
        unindexed: facts.unindexed.iter().map(|reason| reason.code().into()).collect(),
        sender: sender.map(|sender| sender.0.to_vec()),
        first_arrival: history.first_arrival.map(|arrival| arrival.as_microsecond()),
        earlier_inboxes: history.inboxes.iter().map(|inbox| inbox.as_bytes().to_vec()).collect(),
        after_expiry: history.after_expiry,
        rules: (description.rules != Rules::V1).then(|| description.rules.code().into()),
        is_verbatim: description.is_verbatim,
        has_mails_apart: description.has_mails_apart,
        is_extracted: facts.is_extracted,
        mail: facts.mail.map(|mail| MailFields::new(*mail)),
        fingerprint: fingerprint.map(FingerprintFields::new),
        placements: description.placements.iter().map(tagged::to_borsh).collect(),
        folder_labels: description.folder_labels as u32,
        is_revived,
        clock: description.clock.as_ref().map(tagged::to_borsh),
        signature: signature.as_deref().map(tagged::to_borsh),
        merged: merged.as_deref().map(tagged::to_borsh),
    })
}

pub(super) fn decode(bytes: &[u8]) -> Result<Metadata, Error> {
    let fields: Fields = tagged::decode(bytes)?;
    tagged::check_required(&fields.required, LAST_TAG)?;

    let format = known(fields.format, Format::from_code, "the format")?;
    let mut description = Description::new(format, fields.name, fields.fallback_date.read()?);
    if let Some(label) = fields.encoding {
        description.encoding = label.parse().or(Err(Error::Altered))?;
    }
    description.source = fields.source;
    description.labels = fields.labels;
    description.keywords = fields.keywords;
    description.keywords_only = fields.keywords_only;
    description.continues_line = fields.continues_line;
    description.rules = known(fields.rules.unwrap_or(1), Rules::from_code, "the word rules")?;
    description.is_verbatim = fields.is_verbatim;
    description.has_mails_apart = fields.has_mails_apart;
    description.offset = fields.fallback_date.offset;
    for placement in fields.placements {
        description.placements.push(tagged::from_borsh(&placement)?);
    }
    description.folder_labels = fields.folder_labels as usize;
    description.clock = fields.clock.as_deref().map(tagged::from_borsh).transpose()?;
    if description.clock.as_ref().is_some_and(|clock| !clock.is_sound()) {
        return Err(Error::Altered);
    }

    let mut facts = Facts::new(fields.first_date.read()?);
    if let Some(last) = fields.last_date {
        facts.last = last.read()?;
    }
    facts.offset = fields.first_date.offset;
    facts.from = fields.from;
    facts.subject = fields.subject;
    facts.attachments = fields.attachments;
    facts.is_extracted = fields.is_extracted;
    facts.mail = fields.mail.map(MailFields::read).transpose()?.map(Box::new);
    for code in fields.unindexed {
        facts.unindexed.push(known(code, Unindexed::from_code, "the reason for unindexed text")?);
    }

    let inboxes = fields.earlier_inboxes.iter().map(|inbox| tagged::hash(inbox));
    let history = History {
        first_arrival: fields.first_arrival.map(tagged::moment).transpose()?,
        inboxes: inboxes.map(|inbox| inbox.map(InboxId::from_bytes)).collect::<Result<_, _>>()?,
        after_expiry: fields.after_expiry,
    };
    let draft = Draft {
        link: fields.link.map(LinkFields::read).transpose()?,
        sender: fields.sender.map(|sender| tagged::hash(&sender).map(Signer)).transpose()?,
        history,
        is_revived: fields.is_revived,
        signature: fields.signature.as_deref().map(tagged::from_borsh).transpose()?.map(Arc::new),
        merged: fields.merged.as_deref().map(tagged::from_borsh).transpose()?.map(Arc::new),
        ..Draft::anonymous(Mark(tagged::hash(&fields.mark)?), description)
    };
    let fingerprint = fields.fingerprint.map(FingerprintFields::read).transpose()?;
    Ok(Metadata { draft, facts, fingerprint })
}

/// The value of an enumeration. A code that this release does not know is a later one's.
fn known<T>(code: u32, from_code: fn(u8) -> Option<T>, what: &str) -> Result<T, Error> {
    let value = u8::try_from(code).ok().and_then(from_code);
    value.ok_or_else(|| Error::Unsupported(format!("{what} {code}")))
}

impl DateFields {
    fn new(date: Date, offset: Option<i32>) -> Self {
        let as_written = date.to_civil().duration_since(EPOCH).as_secs();
        Self { seconds: as_written - i64::from(offset.unwrap_or(0)), offset }
    }

    /// The date as it was written.
    fn read(&self) -> Result<Date, Error> {
        let offset = self.offset.unwrap_or(0);
        // A search widens its dates by no more, and would miss this record.
        if offset.unsigned_abs() > Date::MAX_OFFSET.unsigned_abs() {
            return Err(Error::Altered);
        }
        let as_written = self.seconds.saturating_add(offset.into());
        let date = EPOCH.checked_add(SignedDuration::from_secs(as_written));
        date.ok().and_then(Date::from_civil).ok_or(Error::Altered)
    }
}

impl LinkFields {
    fn new(Link { root, after, offset, line, fragment }: Link) -> Self {
        Self { root: root.0.to_vec(), after: after.0.to_vec(), offset, line, fragment }
    }

    fn read(self) -> Result<Link, Error> {
        Ok(Link {
            root: Mark(tagged::hash(&self.root)?),
            after: Mark(tagged::hash(&self.after)?),
            offset: self.offset,
            line: self.line,
            fragment: self.fragment,
        })
    }
}

impl MailFields {
    fn new(facts: MailFacts) -> Self {
        let MailFacts { to, cc, bcc, message_id, references, has_attachment, .. } = facts;
        Self { to, cc, bcc, message_id, references, has_attachment }
    }

    fn read(self) -> Result<MailFacts, Error> {
        if self.references.len() > MailFacts::MAX_REFERENCES {
            return Err(Error::Altered);
        }
        let mut facts = MailFacts::default();
        facts.to = self.to;
        facts.cc = self.cc;
        facts.bcc = self.bcc;
        facts.message_id = self.message_id;
        facts.references = self.references;
        facts.has_attachment = self.has_attachment;
        Ok(facts)
    }
}

impl FingerprintFields {
    fn new(Fingerprint { id, crlf_len }: Fingerprint) -> Self {
        Self { id: tagged::to_borsh(&id), crlf_len }
    }

    fn read(self) -> Result<Fingerprint, Error> {
        let id: ContentId = tagged::from_borsh(&self.id)?;
        Ok(Fingerprint { id, crlf_len: self.crlf_len })
    }
}
