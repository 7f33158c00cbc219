//! Hands an admitted call to its service, within limits of size and time.

use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::{Request, Response};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::{Status, body::Body};
use tower::ServiceExt;

use super::{Guard, UPLOAD};
use crate::Error;

/// The time for a request that has arrived to be answered, or for its stream to start.
const DEADLINE: Duration = Duration::from_mins(2);

impl Guard {
    /// Has a call answered. Its request may take as long to arrive as the link needs.
    pub(super) async fn route(
        &self,
        request: Request<Incoming>,
        limit: usize,
    ) -> Result<Response<Body>, Error> {
        let arrived = CancellationToken::new();
        let request = request.map(|body| limited(body, limit, arrived.clone().drop_guard()));
        let overdue = async {
            let arrival = self.traffic.unless_stalled(self.state.limits.idle, arrived.cancelled());
            if arrival.await.is_none() {
                return "the request stalled; send it again";
            }
            tokio::time::sleep(DEADLINE).await;
            "the call took over two minutes; try again"
        };
        tokio::select! {
            biased;
            Ok(response) = self.routes.clone().oneshot(request) => Ok(response),
            // An upload has no deadline, and watches for stalls itself.
            why = overdue, if limit != UPLOAD => Err(Error::Unavailable(why.into())),
        }
    }
}

/// Bounds a request's bytes. The service drops the body, and so `reading`, once it has read it all.
fn limited(body: Incoming, limit: usize, reading: DropGuard) -> Body {
    Body::new(Limited::new(body, limit).map_err(move |error| {
        let _held = &reading;
        if error.is::<LengthLimitError>() {
            return Status::invalid_argument(format!("this request has at most {limit} bytes"));
        }
        Status::from_error(error)
    }))
}
