//! A list as a CSV download that is safe to open in a spreadsheet, and never silently cut short.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::Value;
use waypost_link_files::sheet;

use super::{Coverage, Stats};
use crate::{Error, Paging, Result};

/// A function's response holds 6 MB once it is wrapped in JSON, and is due within 30 s.
const MAX_BUFFERED_BYTES: usize = 5_000_000;
const MAX_BUFFERED_TIME: Duration = Duration::from_secs(15);

pub struct Csv {
    /// An error part-way must abort the response, so that the client does not take the file for complete.
    pub body: BoxStream<'static, Result<Vec<u8>>>,
    /// Only when one page was asked for.
    pub next_cursor: Option<String>,
    pub coverage: Option<Coverage>,
}

pub(crate) struct CsvPage<Row> {
    pub items: Vec<Row>,
    pub next_cursor: Option<String>,
    pub coverage: Option<Coverage>,
}

impl Stats {
    /// `columns` are fields of the rows' JSON. It reads the first page before it returns, so that a refusal is a proper
    /// error.
    pub(crate) async fn csv<Row: Serialize + Send, Page: Future<Output = Result<CsvPage<Row>>> + Send + 'static>(
        &self,
        columns: Vec<&'static str>,
        paging: Paging,
        page: impl Fn(Option<String>) -> Page + Send + 'static,
    ) -> Result<Csv> {
        let started = Instant::now();
        let CsvPage { items, next_cursor, coverage } = page(paging.cursor).await?;
        let mut start = sheet::header(&columns);
        start.extend(encode(&columns, &items));
        if paging.limit.is_some() {
            return Ok(Csv { body: stream::iter([Ok(start)]).boxed(), next_cursor, coverage });
        }

        let rest = stream::try_unfold(next_cursor, move |cursor| {
            let (next, columns) = (cursor.map(|cursor| page(Some(cursor))), columns.clone());
            async move {
                let Some(next) = next else { return Ok(None) };
                next.await.map(|page| Some((encode(&columns, &page.items), page.next_cursor)))
            }
        });
        let mut body = stream::iter([Ok(start)]).chain(rest).boxed();
        if self.context.config.buffers_responses {
            body = stream::iter([Ok(buffered(body, started).await?)]).boxed();
        }
        Ok(Csv { body, next_cursor: None, coverage })
    }
}

async fn buffered(mut body: BoxStream<'static, Result<Vec<u8>>>, started: Instant) -> Result<Vec<u8>> {
    let mut whole = Vec::new();
    while let Some(more) = body.try_next().await? {
        whole.extend(more);
        if whole.len() > MAX_BUFFERED_BYTES || started.elapsed() > MAX_BUFFERED_TIME {
            let cause = "this download is over the limit of 5 MB or 15 s: narrow it, or page with limit and cursor";
            return Err(Error::invalid("format", cause));
        }
    }
    Ok(whole)
}

fn encode(columns: &[&str], rows: &[impl Serialize]) -> Vec<u8> {
    sheet::rows(rows.iter().map(|row| {
        let fields = serde_json::to_value(row).expect("a row has only text keys");
        columns.iter().map(move |column| text(&fields[column]).into_owned())
    }))
}

fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Array(values) => values.iter().map(text).collect::<Vec<_>>().join(", ").into(),
        other => other.to_string().into(),
    }
}
