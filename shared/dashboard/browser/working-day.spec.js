import { PASSWORD, PERSON, becomeAdministrator, expect, tabTo, test } from "./fixtures.js";

test("a whole day's work, from the keyboard", async ({ page, context, waypost, elsewhere }) => {
  const type = async (label, text) => {
    const field = page.getByLabel(label, { exact: true });
    await tabTo(page, field);
    await page.keyboard.press("ControlOrMeta+a");
    await page.keyboard.type(text);
  };
  const press = async (role, name) => {
    await tabTo(page, page.getByRole(role, { name, exact: true }).first());
    await page.keyboard.press("Enter");
  };
  await waypost.api("POST", "/v1/urls", { longUrl: "https://example.com/", customAlias: "spring-sale" });

  await test.step("an administrator invites a marketer, who accepts", async () => {
    await becomeAdministrator(page, waypost);
    await press("link", "Admin");
    await type("Email", "marketing@example.com");
    await page.keyboard.press("Enter");
    const invitation = await page.locator("#secret").textContent();
    await press("button", "Sign out");
    await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
    await page.goto(invitation);
    await tabTo(page, page.getByLabel("Password"));
    await page.keyboard.type(`${PASSWORD}\n`);
    await expect(page.getByText("No links yet")).toBeVisible();
  });

  await test.step("paste, Enter, and the link is ready to copy", async () => {
    await expect(page.getByLabel("Destination", { exact: true })).toBeFocused();
    await page.keyboard.type("example.com/first\n");
    await expect(page.getByRole("button", { name: "Copy" }).first()).toBeFocused();
    await page.keyboard.press("Enter");
    await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(new RegExp(`^${waypost.url}/\\w{7}$`));
    await expect(page.getByAltText("QR code")).not.toHaveJSProperty("naturalWidth", 0);
  });

  let alias;
  await test.step("a taken alias keeps what was typed, and a suggestion works", async () => {
    await type("Destination", `${elsewhere}/landing?a=1`);
    await type("Alias", "spring-sale");
    await expect(page.getByText("is taken. These are free")).toBeVisible();
    await type("Tags", "spring, print");
    await tabTo(page, page.getByText("Campaign (UTM)"));
    await page.keyboard.press("Enter");
    await type("Source", "poster & flyer\n");
    await expect(page.getByRole("alert")).toHaveText("The alias spring-sale is taken.");
    await expect(page.getByLabel("Tags")).toHaveValue("spring, print");
    alias = await page.locator("[data-alias]").first().textContent();
    await press("button", alias);
    await expect(page.getByText("That alias is free.")).toBeVisible();
    await page.keyboard.press("Enter");
    await expect(page.locator("#short-url")).toContainText(alias);
  });

  const visitor = await context.newPage();
  await test.step("a visit makes the count rise with no reload", async () => {
    await page.bringToFront();
    await press("link", "See its clicks");
    await expect(page.locator("[data-field=clicks]")).toHaveText("0");
    await visitor.goto(`${waypost.url}/${alias}`);
    await expect(visitor).toHaveURL(`${elsewhere}/landing?a=1&utm_source=poster+%26+flyer`);
    await page.bringToFront();
    await expect(page.locator("[data-field=people]")).toHaveText("1");
    await press("link", "Show the charts");
    await tabTo(page, page.getByRole("img", { name: "Clicks over time" }));
    await expect(page.locator("#tip")).toContainText("from people");
  });

  await test.step("an edit that comes second is told so, and loses nothing", async () => {
    await press("link", "Edit");
    await type("Destination", `${elsewhere}/moved`);
    await waypost.api("PATCH", `/v1/urls/${alias}`, { version: 1, title: "Their title" });
    await page.keyboard.press("Enter");
    await expect(page.getByRole("alert")).toContainText("Someone else edited this link first");
    await expect(page.getByLabel("Title")).toHaveValue("Their title");
    await press("button", "Save");
    await expect(page.getByText("Saved.")).toBeVisible();
    expect(await waypost.api("GET", `/v1/urls/${alias}`)).toMatchObject({ title: "Their title", longUrl: `${elsewhere}/moved` });
  });

  await test.step("a delete can be undone", async () => {
    await press("link", "Links");
    await press("button", `Delete ${alias}`);
    await press("button", "Undo");
    await expect(page.getByText("The link is back.")).toBeVisible();
  });

  await test.step("a visitor reports it, and an administrator takes it down", async () => {
    await press("button", "Sign out");
    await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
    await page.goto(`${waypost.url}/${alias}+`);
    await tabTo(page, page.getByText("Report this link"));
    await page.keyboard.press("Enter");
    await type("What is wrong with it?", "It asks for my PIN");
    await press("button", "Send report");
    await expect(page.getByRole("heading", { name: "Thank you" })).toBeVisible();

    await page.goto(`${waypost.url}/dashboard/admin/reports`);
    await type("Email", "admin@example.com");
    await type("Password", `${PASSWORD}\n`);
    await expect(page.getByText("It asks for my PIN")).toBeVisible();
    await type("Reason for taking it down", "Phishing\n");
    await expect(page.getByText("No open reports")).toBeVisible();
    await visitor.goto(`${waypost.url}/${alias}`);
    await expect(visitor.getByRole("heading")).toContainText("taken down");
  });
});

test("the alias check waits for a pause in typing, and ignores a late reply", async ({ page, waypost }) => {
  await waypost.api("POST", "/v1/urls", { longUrl: "https://example.com/", customAlias: "already-here" });
  await page.clock.install();
  await becomeAdministrator(page, waypost);
  await page.clock.pauseAt(Date.now() + 600_000);
  const asked = [];
  await page.route("**/dashboard/alias?*", (route) => asked.push(route));

  await page.getByLabel("Alias", { exact: true }).pressSequentially("already-here");
  await page.clock.runFor(300);
  await expect.poll(() => asked.length).toBe(1);
  await page.keyboard.type("-not");
  await page.clock.runFor(300);
  await expect.poll(() => asked.length).toBe(2);
  await asked[1].continue();
  await expect(page.getByText("That alias is free.")).toBeVisible();
  await Promise.all([page.waitForEvent("requestfinished"), asked[0].continue()]);
  await page.evaluate(() => fetch("/health"));
  await expect(page.locator("#alias-verdict")).toHaveText("That alias is free.");
});

test("every option of a link can be set, in the viewer's time zone", async ({ page, waypost, elsewhere }) => {
  await becomeAdministrator(page, waypost);
  for (const fold of ["Schedule, limit and password", "Rules and variants", "Names and behaviour"]) await page.getByText(fold).click();
  const values = {
    Destination: elsewhere,
    Alias: "all-options",
    "Click limit": "5",
    Password: "1234",
    Fallback: "example.com/gone",
    Systems: "ios, Android",
    "Lead to": "example.com/app",
    Variant: `${elsewhere}/a`,
    "Further names": "second-name",
  };
  for (const [label, value] of Object.entries(values)) await page.getByLabel(label, { exact: true }).fill(value);
  await page.getByLabel("Expires").fill("2081-03-01T00:00");
  await page.getByRole("button", { name: "Add a rule" }).click();
  await page.keyboard.type("fr");
  await page.getByLabel("Lead to").last().fill("example.com/fr");
  await page.getByRole("button", { name: "Shorten" }).click();
  await expect(page.locator("#short-url")).toBeVisible();
  expect(await waypost.api("GET", "/v1/urls/second-name")).toMatchObject({
    expiresAt: "2081-02-28T18:30:00Z",
    maxClicks: 5,
    fallbackUrl: "https://example.com/gone",
    rules: [{ systems: ["iOS", "Android"] }, { countries: ["FR"], longUrl: "https://example.com/fr" }],
  });

  await page.goto(`${waypost.url}/all-options`);
  await page.getByLabel("Password").fill("1234");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`${elsewhere}/a`);
});

test("markup stays text", async ({ page, waypost }) => {
  const markup = `"'><img src=x class=injected>`;
  const link = await waypost.api("POST", "/v1/urls", { longUrl: `https://example.com/${markup}`, title: markup, tags: [markup] });
  const place = { "cloudfront-viewer-country": "DE", "cloudfront-viewer-city": encodeURIComponent(markup) };
  await fetch(link.shortUrl, { redirect: "manual", headers: { ...place, "user-agent": PERSON, referer: `https://${markup}/` } });
  await waypost.api("POST", "/v1/reports", { shortUrl: link.shortUrl, reason: markup });
  await expect.poll(async () => (await waypost.api("GET", `/v1/urls/${link.id}/stats`)).clicks).toBe(1);
  await becomeAdministrator(page, waypost);

  for (const path of ["", `?q=${markup}`, `/links/${link.id}`, `/links/${link.id}/edit`, "/overview", "/weekly", "/admin/reports"]) {
    const response = await page.goto(`${waypost.url}/dashboard${path}`);
    expect(response.headers()["content-security-policy"]).toContain("default-src 'none'; script-src 'self'; style-src 'self';");
    await expect(page.locator("main")).toContainText(markup);
    await expect(page.locator(".injected")).toHaveCount(0);
  }
});

test("another site's form post is refused", async ({ page, waypost, elsewhere }) => {
  await becomeAdministrator(page, waypost);
  // On another port of the same host, so the browser does send the cookie.
  await page.goto(`${elsewhere}/form?action=${waypost.url}/dashboard`);
  await page.getByRole("button").click();
  await expect(page.getByText("sent from another site")).toBeVisible();
  expect((await waypost.api("GET", "/v1/urls")).items).toEqual([]);
});
