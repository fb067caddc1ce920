// Uses the API through types that openapi-typescript generated with its defaults.

import assert from "node:assert/strict";

import createClient from "openapi-fetch";

import type { paths } from "./generated/waypost.js";

const api = createClient<paths>({
  baseUrl: process.env.WAYPOST_URL,
  headers: { authorization: `Bearer ${process.env.WAYPOST_KEY}` },
});

function dataOf<Data>(reply: { data?: Data; error?: { detail: string } }): Data {
  assert.ok(reply.data, reply.error?.detail);
  return reply.data;
}

const tag = ["typed-client"];
const guarded = { password: "a password to keep out of storage", expiresAt: "2099-01-01T00:00:00Z" };
const body = { longUrl: "https://example.com/typed", tags: tag, extraAliases: ["typed-client"], ...guarded };
const made = dataOf(await api.POST("/v1/urls", { body }));
const path = { code: made.code };

const edit = { version: made.version, title: "Typed" };
const edited = dataOf(await api.PATCH("/v1/urls/{code}", { params: { path }, body: edit }));
assert.deepEqual(edited, { ...made, title: "Typed", version: made.version + 1 });

const list = dataOf(await api.GET("/v1/urls", { params: { query: { tag } } }));
assert.deepEqual(list.items.map((link) => link.title), ["Typed"]);

const report = dataOf(await api.GET("/v1/stats/links", { params: { query: { tag } } }));
assert.deepEqual(report.items.map((row) => row.people), [0]);

const asCsv = { params: { query: { tag } }, headers: { accept: "text/csv" }, parseAs: "text" } as const;
assert.ok(dataOf(await api.GET("/v1/stats/links", asCsv)).includes(made.shortUrl));

const asPng = { params: { path, query: { format: "png" } }, parseAs: "arrayBuffer" } as const;
const image = dataOf(await api.GET("/v1/urls/{code}/qr", asPng));
assert.equal(Buffer.from(image).toString("latin1", 1, 4), "PNG");

console.log("A generated client made, edited and listed a link, and downloaded its QR code.");
