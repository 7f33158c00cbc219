//! Keys as bytes that sort as the keys do.

use peks_record::{InboxId, RecordId};

pub(super) trait Key: Sized {
    fn write(&self, out: &mut Vec<u8>);

    /// Takes a key off the front of some bytes.
    fn take(bytes: &mut &[u8]) -> Option<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(48);
        self.write(&mut bytes);
        bytes
    }
}

impl<const N: usize> Key for [u8; N] {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        bytes.split_off(..N)?.try_into().ok()
    }
}

/// Implements [`Key`] for a type by way of an array of bytes.
macro_rules! key_by_array {
    ($type:ty, $to_array:expr, $from_array:expr) => {
        impl Key for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $to_array(*self).write(out);
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Key::take(bytes).map($from_array)
            }
        }
    };
}

key_by_array!(u8, u8::to_be_bytes, u8::from_be_bytes);
key_by_array!(u16, u16::to_be_bytes, u16::from_be_bytes);
key_by_array!(u64, u64::to_be_bytes, u64::from_be_bytes);
key_by_array!(InboxId, |id: InboxId| *id.as_bytes(), InboxId::from_bytes);
key_by_array!(RecordId, |id: RecordId| *id.as_bytes(), RecordId::from_bytes);
// With its sign bit flipped, a negative number sorts before the others.
key_by_array!(i64, |n: i64| (n ^ i64::MIN).to_be_bytes(), |b| i64::from_be_bytes(b) ^ i64::MIN);

impl<A: Key, B: Key> Key for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?))
    }
}

impl<A: Key, B: Key, C: Key> Key for (A, B, C) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
        self.2.write(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?, C::take(bytes)?))
    }
}
