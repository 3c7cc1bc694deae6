//! The handler that `docs/library.md` shows.

#![cfg(feature = "serve")]

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use common::{Image, ORBIT, ROCKET, cpu};
use frameseam::{Engine, Format, Method, Seamcarve};

async fn thumbnail(State(engine): State<Engine>, body: Bytes) -> Response {
    let work = move || -> frameseam::Result<Response> {
        let animated = engine.info(&body)?.delays.len() > 1;
        let format = if animated { Format::Gif } else { Format::Jpeg };
        let options = Seamcarve::new().width(256).height(256).method(Method::Smart);
        let job = engine.seamcarve(&body, &options).timeout(Duration::from_secs(30));
        Ok(([(CONTENT_TYPE, format.mime_type())], job.encode(format)?.value).into_response())
    };
    let result = tokio::task::spawn_blocking(work).await.expect("jobs do not panic");
    result.unwrap_or_else(|error| (StatusCode::BAD_REQUEST, error.to_string()).into_response())
}

#[test]
fn this_is_the_handler_in_the_manual() {
    let shown =
        include_str!("../docs/library.md").split("```").find(|block| block.contains("async fn"));
    assert!(include_str!("handler.rs").contains(shown.unwrap().trim_start_matches("rust")));
}

#[tokio::test]
async fn it_takes_photos_and_animations_and_refuses_the_rest() {
    for (file, kind, frames) in [(ROCKET, "image/jpeg", 1), (ORBIT, "image/gif", 24)] {
        let response = thumbnail(State(cpu()), file.into()).await;
        assert_eq!(response.headers()[CONTENT_TYPE], kind);
        let image =
            Image::decode(&axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap());
        assert_eq!((image.size(), image.frames().len()), ((256, 256), frames));
    }
    assert_eq!(thumbnail(State(cpu()), "words".into()).await.status(), StatusCode::BAD_REQUEST);
}
