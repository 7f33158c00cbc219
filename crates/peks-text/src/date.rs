//! Dates as they are written, and the periods by which a server narrows them.

use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, civil};

/// A date and time of day as a document gives it, to the second. There is no time zone.
///
/// It prints as `2001-05-14T19:36:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(civil::DateTime);

impl Date {
    /// The first moment of the year 0.
    pub const MIN: Self = Self::start_of(civil::date(0, 1, 1));
    /// The last moment of the year 9999.
    pub const MAX: Self = Self::end_of(civil::date(9999, 12, 31));
    /// The greatest offset from UTC that goes with a date, in seconds.
    pub const MAX_OFFSET: i32 = 24 * 3600 - 60;

    /// The date, if the calendar has it. A leap second counts as the one before.
    pub fn new(year: u16, month: u8, day: u8, hour: u8, minute: u8, second: u8) -> Option<Self> {
        let second = if second == 60 { 59 } else { second };
        let datetime = civil::DateTime::new(
            year.try_into().ok()?,
            month.try_into().ok()?,
            day.try_into().ok()?,
            hour.try_into().ok()?,
            minute.try_into().ok()?,
            second.try_into().ok()?,
            0,
        );
        datetime.ok().map(Self)
    }

    /// `datetime` without its fraction of a second, unless it lies before [`Date::MIN`].
    pub fn from_civil(datetime: civil::DateTime) -> Option<Self> {
        let whole = datetime.date().at(datetime.hour(), datetime.minute(), datetime.second(), 0);
        (whole >= Self::MIN.0).then_some(Self(whole))
    }

    /// The same date, for arithmetic with `jiff`.
    pub fn to_civil(self) -> civil::DateTime {
        self.0
    }

    /// The seconds since [`MIN`](Self::MIN), which sort as dates do.
    pub fn seconds(self) -> u64 {
        self.0.duration_since(Self::MIN.0).as_secs() as u64
    }

    /// The year, month and day.
    pub fn day(self) -> (u16, u8, u8) {
        (self.0.year() as u16, self.0.month() as u8, self.0.day() as u8)
    }

    /// The hour, minute and second.
    pub fn time(self) -> (u8, u8, u8) {
        (self.0.hour() as u8, self.0.minute() as u8, self.0.second() as u8)
    }

    /// The time that is so many seconds later, or the nearest that there is.
    pub fn shifted(self, seconds: i32) -> Self {
        let shifted = self.0.saturating_add(SignedDuration::from_secs(seconds.into()));
        Self::from_civil(shifted).unwrap_or(Self::MIN)
    }

    /// What clocks show at an instant, given their offset in seconds east of UTC.
    pub fn at(instant: Timestamp, offset: i32) -> Self {
        Self::from_civil(Offset::UTC.to_datetime(instant)).unwrap_or(Self::MIN).shifted(offset)
    }

    /// The instant at which clocks with an offset show this time. Without one, it is those of a zone.
    pub fn instant(self, offset: Option<i32>, zone: &TimeZone) -> Timestamp {
        let utc = self.shifted(-offset.unwrap_or_else(|| self.offsets_in(zone).0));
        // Instants end a day before dates do.
        Offset::UTC.to_timestamp(utc.0).unwrap_or(Timestamp::MAX)
    }

    /// This time, which was written with an offset or without, as the clocks of a zone showed it.
    pub fn in_zone(self, offset: Option<i32>, zone: &TimeZone) -> Self {
        let Some(offset) = offset else { return self };
        let there = zone.to_offset(self.instant(Some(offset), zone)).seconds();
        self.shifted(there - offset)
    }

    /// A zone's offset just before its clocks show this time, and just after. They differ if the
    /// clocks skip it, or show it twice.
    pub(crate) fn offsets_in(self, zone: &TimeZone) -> (i32, i32) {
        match zone.to_ambiguous_timestamp(self.0).offset() {
            AmbiguousOffset::Unambiguous { offset } => (offset.seconds(), offset.seconds()),
            AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
                (before.seconds(), after.seconds())
            }
        }
    }

    /// The midnight that ends this day.
    pub(crate) fn next_day(self) -> Option<Self> {
        self.0.date().tomorrow().ok().map(Self::start_of)
    }

    /// The last second of the day before.
    pub(crate) fn end_of_previous_day(self) -> Option<Self> {
        let end = Self::end_of(self.0.date().yesterday().ok()?);
        (end >= Self::MIN).then_some(end)
    }

    const fn start_of(day: civil::Date) -> Self {
        Self(day.at(0, 0, 0, 0))
    }

    const fn end_of(day: civil::Date) -> Self {
        Self(day.at(23, 59, 59, 0))
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Given `f` itself, jiff would take a precision for the digits of a fraction.
        write!(f, "{}", self.0)
    }
}

impl BorshSerialize for Date {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        (self.day(), self.time()).serialize(writer)
    }
}

impl BorshDeserialize for Date {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (year, month, day) = BorshDeserialize::deserialize_reader(reader)?;
        let (hour, minute, second) = BorshDeserialize::deserialize_reader(reader)?;
        Self::new(year, month, day, hour, minute, second)
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "no such date"))
    }
}

/// A kind of period. A record has one term of each kind for its date.
#[derive(Clone, Copy)]
pub(crate) enum Period {
    Day,
    Month,
    Year,
    /// A decade, except that the years before 2000 make one era and those from 2040
    /// another, so that a few terms cover a range with an open end.
    Era,
}

impl Period {
    /// From short to long.
    pub(crate) const ALL: [Self; 4] = [Self::Day, Self::Month, Self::Year, Self::Era];

    /// The first and last moment of the period around `date`.
    pub(crate) fn around(self, date: Date) -> (Date, Date) {
        let day = date.0.date();
        let years = |first, last| (civil::date(first, 1, 1), civil::date(last, 12, 31));
        let decade = day.year() / 10 * 10;
        let (first, last) = match self {
            Self::Day => (day, day),
            Self::Month => (day.first_of_month(), day.last_of_month()),
            Self::Year => (day.first_of_year(), day.last_of_year()),
            Self::Era if decade < 2000 => years(0, 1999),
            Self::Era if decade >= 2040 => years(2040, 9999),
            Self::Era => years(decade, decade + 9),
        };
        (Date::start_of(first), Date::end_of(last))
    }

    /// The value of the term for the period around `date`.
    pub(crate) fn name(self, date: Date) -> String {
        let (first, last) = self.around(date);
        let (year, month, day) = first.day();
        match self {
            Self::Day => format!("{year:04}-{month:02}-{day:02}"),
            Self::Month => format!("{year:04}-{month:02}"),
            Self::Year => format!("{year:04}"),
            Self::Era => format!("{year:04}..{:04}", last.0.year()),
        }
    }
}
