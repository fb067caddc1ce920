import { becomeAdministrator, expect, test as base } from "./fixtures.js";

const test = base.extend({ serveOptions: ({ elsewhere }, use) => use(`--cors-origin ${elsewhere}`) });

test("a listed origin's page calls the API with a key, and gains nothing from a cookie", async ({ page, waypost, elsewhere, consoleErrors }) => {
  await becomeAdministrator(page, waypost);
  const call = (path, options) =>
    page.evaluate(
      ([url, options]) => fetch(url, options).then(({ status, headers }) => [status, headers.get("etag")], () => "refused"),
      [waypost.url + path, options],
    );
  const headers = { authorization: `Bearer ${waypost.key}`, "content-type": "application/json" };

  await page.goto(elsewhere);
  const body = JSON.stringify({ longUrl: "https://example.com/", customAlias: "from-a-page" });
  expect((await call("/v1/urls", { method: "POST", headers, body }))[0]).toBe(201);
  const edit = { method: "PATCH", headers: { ...headers, "if-match": '"1"' }, body: '{"title": "Edited"}' };
  expect(await call("/v1/urls/from-a-page", edit)).toEqual([200, '"2"']);
  expect(await call("/v1/urls", {})).toEqual([401, null]);
  expect(consoleErrors).toEqual([]);

  expect(await call("/v1/urls", { credentials: "include" })).toBe("refused");
  expect(await call("/dashboard", { credentials: "include" })).toBe("refused");
  await page.goto(elsewhere.replace("127.0.0.1", "localhost"));
  expect(await call("/v1/urls", { headers })).toBe("refused");
  // Chromium logs each refusal.
  await expect.poll(() => consoleErrors.filter((error) => error.includes("CORS policy")).length).toBe(3);
  await page.close();
  consoleErrors.length = 0;
});
