//! The OpenAPI description. Its parameters come from the same schema as those that are parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde_json::{Map, Value, json};

use super::job::Task;
use super::job::schema::{MASKS, PICTURES, texts};
use super::refusal::Kind;
use super::reply::HEADERS;
use super::{Settings, Shared};
use crate::Format;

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
    for task in Task::ALL {
        paths[format!("/{task}")] = json!({ "post": of_upload(task) });
        if settings.root.is_some() {
            paths[format!("/{task}/{{path}}")] = json!({ "get": of_file(task) });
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

fn summary(task: Task) -> &'static str {
    match task {
        Task::Composite => "Resize, crop or convert a picture or an animation",
        Task::Seamcarve => "Resize a picture or an animation by its content",
    }
}

fn of_upload(task: Task) -> Value {
    let file = json!({ "type": "string", "format": "binary" });
    let mut parts = Map::new();
    for (name, option) in options(task).into_iter().filter(|(name, _)| PICTURES.contains(name)) {
        let may_repeat = !["importance", "use_map"].contains(&name);
        let mut part =
            if may_repeat { json!({ "type": "array", "items": file }) } else { file.clone() };
        part["description"] = option["description"].clone();
        parts.insert(name.into(), part);
    }
    let form = json!({ "type": "object", "required": ["file"], "properties": parts });
    json!({
        "operationId": task.to_string(),
        "summary": summary(task),
        "parameters": parameters(task),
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

fn of_file(task: Task) -> Value {
    let mut parameters = parameters(task);
    parameters.push(json!({
        "name": "path",
        "in": "path",
        "required": true,
        "description": "A file under the root. It may have slashes",
        "schema": { "type": "string" },
    }));
    let mut responses = responses();
    responses["304"] =
        json!({ "description": "The version in If-None-Match or If-Modified-Since still holds" });
    json!({
        "operationId": format!("{task}_file"),
        "summary": format!("{}, from under the root", summary(task)),
        "parameters": parameters,
        "responses": responses,
    })
}

/// Of an option that two groups have, the first's schema.
fn options(task: Task) -> BTreeMap<&'static str, &'static Value> {
    let groups = task.groups().into_iter().rev();
    groups.flat_map(|group| group.options()).map(|(name, schema)| (&**name, schema)).collect()
}

fn parameters(task: Task) -> Vec<Value> {
    let parameter = |(name, option): (&str, &Value)| {
        let schema = if MASKS.contains(&name) {
            json!({ "type": "array", "items": { "type": "string", "x-form": "WxH+X+Y" } })
        } else if PICTURES.contains(&name) {
            return None;
        } else {
            in_a_query(option)
        };
        let description = &option["description"];
        Some(json!({ "name": name, "in": "query", "description": description, "schema": schema }))
    };
    options(task).into_iter().filter_map(parameter).collect()
}

/// A query has no null, and a value that may be a number or text is text there.
fn in_a_query(option: &Value) -> Value {
    let mut schema = option.as_object().cloned().unwrap_or_default();
    schema.retain(|key, value| !value.is_null() && key != "description" && key != "format");
    let kinds: Vec<&str> = texts(&option["type"]).filter(|&kind| kind != "null").collect();
    schema.insert("type".into(), if let [only] = kinds[..] { only } else { "string" }.into());
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    schema.into()
}

fn responses() -> Value {
    let formats = Format::NAMES.iter().filter_map(|name| name.parse().ok());
    let media_types = formats.map(Format::mime_type).chain(["application/json"]);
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
            "kind": { "type": "string", "examples": Kind::ALL.map(|kind| kind.name) },
        },
    })
}
