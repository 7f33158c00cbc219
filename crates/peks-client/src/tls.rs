//! TLS 1.3, with X25519MLKEM768 first, and the three ways to trust a server.

use std::fmt::Display;
use std::sync::Arc;

use peks_proto::Pin;
use peks_store::Error;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore,
    SignatureScheme, SupportedProtocolVersion,
};
use tokio_rustls::TlsConnector;

use crate::file::LiveFile;
use crate::{Options, proxy};

/// Whom a client takes for its server.
#[derive(Clone)]
pub(crate) enum Trust {
    Pin(Pin),
    Authorities(LiveFile),
    System,
}

impl Trust {
    pub(crate) fn of(options: &Options) -> Result<Self, Error> {
        match (&options.pin, &options.ca) {
            (Some(_), Some(_)) => {
                Err(Error::Invalid("give a pin or an authority's file, not both".into()))
            }
            (Some(pin), None) => pin.parse().map(Self::Pin),
            (None, Some(file)) => Ok(Self::Authorities(file.clone())),
            (None, None) => Ok(Self::System),
        }
    }

    /// Prepares one handshake, with the authorities as they are at this moment.
    pub(crate) fn connector(&self) -> Result<TlsConnector, Error> {
        let mut config = self.config(&[&rustls::version::TLS13])?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Arc::new(config).into())
    }

    fn config(
        &self,
        versions: &[&'static SupportedProtocolVersion],
    ) -> Result<ClientConfig, Error> {
        let provider = aws_lc_rs::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(versions)
            .expect("the provider has every version");
        let builder = match self {
            Self::Pin(pin) => {
                let pinned = Pinned { pin: *pin, algorithms };
                builder.dangerous().with_custom_certificate_verifier(Arc::new(pinned))
            }
            Self::Authorities(file) => builder.with_root_certificates(authorities(file)?),
            Self::System => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
                builder.with_root_certificates(roots)
            }
        };
        Ok(builder.with_no_client_auth())
    }
}

impl Options {
    /// TLS for a mail server that these options trust. Many of those speak only version 1.2.
    #[doc(hidden)]
    pub fn tls_for_mail(&self) -> Result<ClientConfig, Error> {
        Trust::of(self)?.config(rustls::ALL_VERSIONS)
    }
}

/// What to say of a server with which the handshake failed, if no retry would mend that.
pub(crate) fn refusal(error: &rustls::Error) -> Option<String> {
    use rustls::Error::{AlertReceived, InvalidCertificate};
    Some(match error {
        InvalidCertificate(CertificateError::ApplicationVerificationFailure) => {
            "is not trusted: its certificate does not match the pin; compare it with `peks-server pin`"
                .into()
        }
        InvalidCertificate(_) => {
            format!("is not trusted: {error}; give its pin with --pin, or its authority with --ca")
        }
        AlertReceived(AlertDescription::NoApplicationProtocol) => proxy::NO_HTTP2.into(),
        AlertReceived(AlertDescription::ProtocolVersion) => {
            "does not speak TLS 1.3; its operator must allow that (`ssl_protocols` in nginx)".into()
        }
        _ => return None,
    })
}

fn authorities(file: &LiveFile) -> Result<RootCertStore, Error> {
    let denied = |why: &dyn Display| {
        Error::Denied(format!("cannot read certificates from {}: {why}", file.path().display()))
    };
    let text = file.read().map_err(|error| denied(&error))?;
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(&text) {
        let certificate = certificate.map_err(|error| denied(&error))?;
        roots.add(certificate).map_err(|error| denied(&error))?;
    }
    if roots.is_empty() { Err(denied(&"it has none in PEM")) } else { Ok(roots) }
}

/// Accepts one certificate, whatever its names and dates, from a server that holds its key.
#[derive(Debug)]
struct Pinned {
    pin: Pin,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        (Pin::of(certificate) == self.pin)
            .then(ServerCertVerified::assertion)
            .ok_or(CertificateError::ApplicationVerificationFailure.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
