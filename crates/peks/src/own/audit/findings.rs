//! What an audit reports.

use std::fmt;
use std::ops::Range;

use jiff::Timestamp;
use peks_record::RecordId;

/// The outcome of checking an inbox, or a proof.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Audit {
    /// Each signed log, by device and name.
    pub logs: Vec<AuditedLog>,
    /// All that is not as its device signed it, by device. Some of it may be [excused](Finding::is_fault).
    pub findings: Vec<Finding>,
    /// How many signed files there are that are no logs.
    pub signed_files: u64,
    /// How many records no device has signed. They can only be missed once they have been seen.
    pub unsigned: u64,
}

/// A log that a device has signed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditedLog {
    /// The device.
    pub device: String,
    /// The name of its file. It may hold control characters.
    pub name: String,
    /// How many bytes of it are there.
    pub len: u64,
    /// The time, by the device's clock, up to which it has all that the device had read, but for what
    /// is excused.
    pub whole_until: Option<Timestamp>,
}

/// One thing that an audit has found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The device, unless that cannot be told. It may hold control characters.
    pub device: String,
    /// The file, unless it is of none. It may hold control characters.
    pub name: String,
    /// What it is.
    pub kind: FindingKind,
}

/// The kinds of [`Finding`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FindingKind {
    /// These bytes of a log are missing, and later ones are there.
    Gap(Range<u64>),
    /// The device has said that a log is longer than it is. The range is empty if it has not said by
    /// how much.
    MissingEnd(Range<u64>),
    /// The device has lost lines before this one, unread.
    Loss(u64),
    /// The device has signed two logs that differ from this byte on, or a little before.
    Fork(u64),
    /// This record bears an enrolled name or a signature, and no enrolled key has signed it.
    Forged(RecordId),
    /// This record is damaged, or is not the one that was signed.
    Altered(RecordId),
    /// A file beside a proof is not the one that was signed, or the proof does not cover it.
    Unproven,
    /// The chunk at this byte is stored after one that was written later.
    Reordered(u64),
    /// This record is there twice, or is back after its owner deleted it.
    Replayed(RecordId),
    /// This record was seen from this machine, and is gone.
    Dropped(RecordId),
    /// The device should have been heard from since this time.
    Silent(Timestamp),
    /// The text that is searched of this record is not that of its body.
    TextDiffers(RecordId),
    /// Excused: the owner has deleted these bytes.
    Deleted(Range<u64>),
    /// Excused: these bytes are older than the retention that the owner has allowed.
    Expired(Range<u64>),
    /// Excused: the device was not heard from for this time, and has been since.
    WasSilent(Range<Timestamp>),
}

impl Audit {
    /// The findings that nothing excuses.
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_fault())
    }

    pub(super) fn add(&mut self, device: &str, name: &str, kind: FindingKind) {
        self.findings.push(Finding { device: device.into(), name: name.into(), kind });
    }

    pub(super) fn sorted(mut self) -> Self {
        self.logs.sort_by(|a, b| {
            (&a.device, &a.name, a.whole_until).cmp(&(&b.device, &b.name, b.whole_until))
        });
        self.findings.sort_by(|a, b| (&a.device, &a.name).cmp(&(&b.device, &b.name)));
        self
    }
}

impl Finding {
    /// Whether nothing excuses it.
    pub fn is_fault(&self) -> bool {
        !self.kind.is_excused()
    }
}

impl FindingKind {
    pub(super) fn is_excused(&self) -> bool {
        matches!(self, Self::Deleted(_) | Self::Expired(_) | Self::WasSilent(_))
    }

    /// A word or two for it, which stay as they are.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Gap(_) => "gap",
            Self::MissingEnd(_) => "missing end",
            Self::Loss(_) => "loss",
            Self::Fork(_) => "fork",
            Self::Forged(_) => "forged",
            Self::Altered(_) => "altered",
            Self::Unproven => "unproven",
            Self::Reordered(_) => "reordered",
            Self::Replayed(_) => "replayed",
            Self::Dropped(_) => "dropped",
            Self::Silent(_) => "silent",
            Self::TextDiffers(_) => "text differs",
            Self::Deleted(_) => "deleted",
            Self::Expired(_) => "expired",
            Self::WasSilent(_) => "was silent",
        }
    }
}

/// What it means, with times in this machine's zone.
impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let local = |time: &Timestamp| {
            time.to_zoned_datetime(jiff::tz::TimeZone::system())
                .strftime("%Y-%m-%d %H:%M:%S")
                .to_string()
        };
        match self {
            Self::Gap(bytes) => write!(f, "bytes {bytes:?} are missing"),
            Self::MissingEnd(bytes) if bytes.is_empty() => {
                write!(f, "the device had more after byte {}, which is missing", bytes.start)
            }
            Self::MissingEnd(bytes) => {
                write!(f, "the device has signed bytes {bytes:?}, which are missing")
            }
            Self::Loss(line) => write!(f, "the device may have lost lines before line {line}"),
            Self::Fork(at) => write!(f, "the device has signed another log from byte {at} on"),
            Self::Forged(id) => {
                write!(f, "no key that is enrolled for this name has signed record {id}")
            }
            Self::Altered(id) => {
                write!(f, "record {id} is damaged, or is not the one that was sent")
            }
            Self::Unproven => {
                f.write_str("this file is missing, or is not one that its device has signed")
            }
            Self::Reordered(at) => {
                write!(f, "the store has the chunk at byte {at} after a later one")
            }
            Self::Replayed(id) => {
                write!(f, "record {id} is there twice, or is back after it was deleted")
            }
            Self::Dropped(id) => write!(f, "record {id} was seen from this machine, and is gone"),
            Self::Silent(since) => write!(f, "nothing has come since {}", local(since)),
            Self::TextDiffers(id) => {
                write!(f, "the text part of record {id} is not what its body gives")
            }
            Self::Deleted(bytes) => write!(f, "the owner has deleted bytes {bytes:?}"),
            Self::Expired(bytes) => {
                write!(f, "bytes {bytes:?} are past the retention that the owner allows")
            }
            Self::WasSilent(time) => {
                write!(f, "nothing came from {} to {}", local(&time.start), local(&time.end))
            }
        }
    }
}
