//! The OpenAPI description. Its parameters come from the same schema as those that are parsed.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::job::schema::syntax;
use super::refusal::Kind;
use super::reply::HEADERS;
use super::{Settings, Shared};
use crate::request::{self, Command, FileKind, FileType, Parameter, strings};

pub(super) async fn describe(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], format!("{:#}\n", description(&shared.settings)))
}

fn description(settings: &Settings) -> Value {
    let security = if settings.token.is_some() { json!([{ "token": [] }]) } else { json!([]) };
    let mut paths = json!({
        "/": plain("page", "A page on which to try both jobs", "text/html"),
        "/health": plain("health", "Whether jobs can run", "text/plain"),
        "/metrics": plain("metrics", "Prometheus metrics", "application/openmetrics-text"),
        "/openapi.json": plain("openapi", "This description", "application/json"),
    });
    paths["/metrics"]["get"]["security"] = security.clone();
    for &command in Command::ALL {
        paths[format!("/{command}")] = json!({ "post": of_upload(command) });
        if !settings.allowed_sources.is_empty() {
            let url = text("url", "query", "The original, which must be among the allowed sources");
            paths[format!("/{command}")]["get"] = of_original(command, "url", url);
        }
        if settings.has_paths() {
            let path =
                text("path", "path", "A file under the root or the origin. It may have slashes");
            paths[format!("/{command}/{{path}}")] =
                json!({ "get": of_original(command, "file", path) });
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "frameseam", "version": env!("CARGO_PKG_VERSION") },
        // It is relative, since a host may have nested the routes.
        "servers": [{ "url": "." }],
        "security": security,
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": { "Error": error() },
        },
    })
}

fn plain(name: &str, summary: &str, media_type: &str) -> Value {
    let success = json!({ "description": summary, "content": { media_type: {} } });
    let responses = json!({ "200": success, "default": refusal("An error") });
    json!({
        "get": { "operationId": name, "summary": summary, "security": [], "responses": responses },
    })
}

fn summary(command: Command) -> &'static str {
    match command {
        Command::Composite => "Resize, crop or convert a picture or an animation",
        Command::Seamcarve => "Resize a picture or an animation by its content",
    }
}

fn of_upload(command: Command) -> Value {
    let file = json!({ "type": "string", "format": "binary" });
    let several = json!({ "type": "array", "items": file });
    let mut parts = json!({ "file": several });
    parts["file"]["description"] = "The input, or several to join".into();
    for parameter in syntax(command).distinct() {
        let request::Kind::File(kind) = parameter.kind else { continue };
        let may_repeat = matches!(kind, FileKind::Mask | FileKind::Overlay | FileKind::Font);
        parts[&parameter.name] = if may_repeat { several.clone() } else { file.clone() };
        parts[&parameter.name]["description"] = parameter.help().into();
    }
    let form = json!({ "type": "object", "required": ["file"], "properties": parts });
    json!({
        "operationId": command.to_string(),
        "summary": summary(command),
        "parameters": parameters(command),
        "requestBody": {
            "description": "The file itself, or parts. Any parameter may be a part too",
            "required": true,
            "content": {
                "application/octet-stream": { "schema": file },
                "multipart/form-data": { "schema": form },
            },
        },
        "responses": responses(),
    })
}

fn text(name: &str, place: &str, description: &str) -> Value {
    json!({ "name": name, "in": place, "description": description, "schema": { "type": "string" } })
}

/// `source` is the parameter that names the original.
fn of_original(command: Command, name: &str, mut source: Value) -> Value {
    source["required"] = true.into();
    let mut parameters = parameters(command);
    parameters.extend([
        source,
        text("expires", "query", "When the URL expires, in seconds since 1970"),
        text(
            "signature",
            "query",
            "If the service has keys: of the path and the query before it. It comes last",
        ),
    ]);
    let mut responses = responses();
    responses["304"] =
        json!({ "description": "The version in If-None-Match or If-Modified-Since still holds" });
    json!({
        "operationId": format!("{command}_{name}"),
        "summary": format!("{} that the service reads itself", summary(command)),
        "parameters": parameters,
        "responses": responses,
    })
}

fn parameters(command: Command) -> Vec<Value> {
    let describe = |parameter: &Parameter| {
        let schema = match parameter.kind {
            _ if parameter.is_mask() => {
                json!({ "type": "array", "items": { "type": "string", "x-form": "WxH+X+Y" } })
            }
            request::Kind::File(_) => return None,
            _ => in_a_query(&parameter.schema),
        };
        let Parameter { name, .. } = parameter;
        Some(
            json!({ "name": name, "in": "query", "description": parameter.help(), "schema": schema }),
        )
    };
    let preset = text(
        "preset",
        "query",
        "The operator's presets to start from, with commas between several",
    );
    syntax(command).distinct().filter_map(describe).chain([preset]).collect()
}

/// A query has no null, and a value that may be a number or text is text there.
fn in_a_query(option: &Value) -> Value {
    let mut schema = option.as_object().cloned().unwrap_or_default();
    schema.retain(|key, value| !value.is_null() && key != "description" && key != "format");
    let kinds: Vec<&str> = strings(&option["type"]).filter(|&kind| kind != "null").collect();
    schema.insert("type".into(), if let [only] = kinds[..] { only } else { "string" }.into());
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    schema.into()
}

fn responses() -> Value {
    let media_types = FileType::all().map(|it| it.facts().media_type).chain(["application/json"]);
    let content: Value = media_types.map(|media_type| (media_type, json!({}))).collect();
    let header = |says: &str| json!({ "description": says, "schema": { "type": "string" } });
    let headers: Value = HEADERS.into_iter().map(|(name, says)| (name, header(says))).collect();
    let mut responses =
        json!({ "200": { "description": "The result", "headers": headers, "content": content } });
    for alike in Kind::ALL.chunk_by(|a, b| a.status == b.status) {
        let names: Vec<&str> = alike.iter().map(|kind| kind.name).collect();
        responses[alike[0].status.as_str()] = refusal(&names.join(", "));
    }
    responses
}

fn refusal(description: &str) -> Value {
    let schema = json!({ "$ref": "#/components/schemas/Error" });
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}

fn error() -> Value {
    json!({
        "type": "object",
        "required": ["error", "kind"],
        "properties": {
            "error": { "type": "string", "description": "One line that names the cause" },
            "kind": { "type": "string", "examples": Vec::from_iter(Kind::ALL.iter().map(|it| it.name)) },
        },
    })
}
