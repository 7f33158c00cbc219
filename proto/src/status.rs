//! The one mapping between a store's errors and gRPC statuses.

use peks_store::Error;
use tonic::{Code, Status};

/// The metadata in which `NOT_FOUND` names its record, in hexadecimal.
const RECORD: &str = "peks-record";

/// The status that reports an error.
pub fn from_error(error: Error) -> Status {
    let code = match error {
        Error::Invalid(_) => Code::InvalidArgument,
        Error::NotFound(_) => Code::NotFound,
        Error::StaleCursor => Code::FailedPrecondition,
        Error::Denied(_) => Code::PermissionDenied,
        Error::Unavailable(_) => Code::Unavailable,
        _ => Code::DataLoss,
    };
    let mut status = Status::new(code, error.to_string());
    if let Error::NotFound(id) = error {
        let id = id.to_string().parse().expect("hexadecimal is ASCII");
        status.metadata_mut().insert(RECORD, id);
    }
    status
}

/// The error that a status from the server at `url` reports.
///
/// The server is not trusted, so its words lose their control characters.
pub fn to_error(status: &Status, url: &str) -> Error {
    let words: String = status.message().chars().filter(|c| !c.is_control()).take(1000).collect();
    let message = format!("{url}: {words}");
    let record = || status.metadata().get(RECORD)?.to_str().ok()?.parse().ok();
    match status.code() {
        Code::InvalidArgument | Code::OutOfRange => Error::Invalid(message),
        Code::NotFound => record().map_or(Error::Invalid(message), Error::NotFound),
        Code::FailedPrecondition => Error::StaleCursor,
        Code::PermissionDenied | Code::Unauthenticated => Error::Denied(message),
        Code::DataLoss => Error::Broken(message),
        Code::Unimplemented => too_old(url, "does not know this call"),
        // A connection that breaks shows as any of the rest.
        _ => Error::Unavailable(message),
    }
}

/// The error for a server that lacks something, which `lack` describes.
///
/// It is a denial, since nothing is wrong with the request: a sender keeps its records, and sends
/// them as they are once the operator has acted.
pub fn too_old(url: &str, lack: &str) -> Error {
    Error::Denied(format!("{url} {lack}; ask its operator to upgrade the server"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_error_keeps_its_kind() {
        for kind in [Error::Invalid, Error::Denied, Error::Unavailable, Error::Broken] {
            let status = from_error(kind("why\x1b[2J\n".into()));
            assert_eq!(to_error(&status, "url"), kind("url: why[2J".into()));
        }
        let id = peks_record::RecordId::from_bytes([0xab; 16]);
        for error in [Error::StaleCursor, Error::NotFound(id)] {
            assert_eq!(to_error(&from_error(error.clone()), "url"), error);
        }
    }
}
