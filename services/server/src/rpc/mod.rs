//! The gRPC services. Every call passes the `guard`, and then does its work on a blocking thread.

mod download;
mod grant;
pub(crate) mod guard;
mod store;
mod upload;
mod write;

use std::sync::Arc;

use peks_proto::status;
use peks_proto::v1::grant_service_server::GrantServiceServer;
use peks_proto::v1::store_service_server::StoreServiceServer;
use tonic::service::Routes;
use tonic::{Request, Response, Status};
use tonic_health::server::{HealthReporter, health_reporter};

use self::guard::Pass;
use crate::Error;
use crate::server::State;

/// The largest request: a search with 16 MiB of trapdoors.
const MAX_REQUEST_LEN: usize = 17 << 20;
/// The largest request that needs no credentials.
const MAX_PUBLIC_REQUEST_LEN: usize = 4 << 10;

#[derive(Clone)]
struct Service(Arc<State>);

pub(crate) async fn routes(state: &Arc<State>) -> (Routes, HealthReporter) {
    let service = Service(state.clone());
    let (reporter, health) = health_reporter();
    reporter.set_serving::<StoreServiceServer<Service>>().await;
    reporter.set_serving::<GrantServiceServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(peks_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let sound = "the descriptors come from the compiler";
    let v1 = reflection().build_v1().expect(sound);
    let alpha = reflection().build_v1alpha().expect(sound);
    let routes = Routes::default()
        .add_service(
            StoreServiceServer::new(service.clone()).max_decoding_message_size(MAX_REQUEST_LEN),
        )
        .add_service(GrantServiceServer::new(service).max_decoding_message_size(MAX_REQUEST_LEN))
        .add_service(health.max_decoding_message_size(MAX_PUBLIC_REQUEST_LEN))
        .add_service(v1.max_decoding_message_size(MAX_PUBLIC_REQUEST_LEN))
        .add_service(alpha.max_decoding_message_size(MAX_PUBLIC_REQUEST_LEN));
    (routes.prepare(), reporter)
}

impl Service {
    /// Answers a request on a blocking thread.
    async fn answer<In: Send + 'static, Out: Send + 'static>(
        &self,
        request: Request<In>,
        work: impl FnOnce(&Arc<State>, Pass, In) -> Result<Out, Error> + Send + 'static,
    ) -> Result<Response<Out>, Status> {
        let (_, mut extensions, message) = request.into_parts();
        let pass = extensions.remove().ok_or_else(|| Status::internal("the call has no pass"))?;
        let state = self.0.clone();
        let answer = blocking(move || work(&state, pass, message)).await;
        answer.map(Response::new).map_err(status::from_error)
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let failed = |_| Err(Error::Unavailable("the server failed in this call; try again".into()));
    tokio::task::spawn_blocking(work).await.unwrap_or_else(failed)
}

fn stopping() -> Error {
    Error::Unavailable("the server is stopping; try again".into())
}
