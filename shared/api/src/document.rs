//! The OpenAPI document, generated from the handlers.

use std::sync::LazyLock;

use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::problem::{PROBLEM_JSON, Problem};
use crate::{Routes, routes};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Waypost",
        description = "Short links with real-time analytics. Send the key as `Authorization: Bearer KEY`."
    ),
    components(schemas(Problem))
)]
struct Header;

pub fn openapi() -> &'static Value {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
        let mut document = json!(Routes::with_openapi(Header::openapi()).merge(routes::all()).into_openapi());
        document["components"]["securitySchemes"] = json!({"key": {"type": "http", "scheme": "bearer"}});
        let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
        for operation in paths.filter_map(Value::as_object_mut).flat_map(|path| path.values_mut()) {
            add_problems(operation);
            describe_csv_in_words(operation);
        }
        remove_null_defaults(&mut document);
        document
    });
    &DOCUMENT
}

/// Any operation can be refused or fail, and every such reply is a problem document.
fn add_problems(operation: &mut Value) {
    let Some(responses) = operation["responses"].as_object_mut() else { return };
    responses.insert("4XX".to_owned(), json!({"description": "Refused. `detail` names the cause."}));
    responses.insert("503".to_owned(), json!({"description": "The store is unavailable. Try again."}));
    for (_, response) in responses.iter_mut().filter(|(status, _)| status.starts_with(['4', '5'])) {
        response["content"] = json!({PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}});
    }
}

/// A generated client types a reply as any of its media types, so CSV beside JSON would make it "object or string".
fn describe_csv_in_words(operation: &mut Value) {
    let content = operation.pointer_mut("/responses/200/content").and_then(Value::as_object_mut);
    if content.and_then(|content| content.remove("text/csv")).is_none() {
        return;
    }
    let parameters = operation["parameters"].as_array_mut().into_iter();
    let formats: Vec<Value> = parameters.flat_map(|all| all.extract_if(.., |it| it["name"] == "format")).collect();
    let descriptions = formats.iter().map(|format| &format["description"]);
    let texts: Vec<&str> =
        operation.get("description").into_iter().chain(descriptions).flat_map(Value::as_str).collect();
    operation["description"] = texts.join("\n\n").into();
}

/// utoipa gives a field that may be left out the default `null`. Generators then require it, and a `null` clears it.
fn remove_null_defaults(value: &mut Value) {
    match value {
        Value::Object(object) => {
            object.retain(|name, value| name != "default" || !value.is_null());
            object.values_mut().for_each(remove_null_defaults);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_null_defaults),
        _ => {}
    }
}
