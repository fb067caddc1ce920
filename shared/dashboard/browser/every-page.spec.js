import { becomeAdministrator, expect, inspect, test } from "./fixtures.js";

const MAX_PAGE_BYTES = 150_000;

test.use({ serveOptions: "--demo --anonymous" });

test("every page is accessible, light, and fits a phone", async ({ page, waypost }) => {
  const make = (fields) => waypost.api("POST", "/v1/urls", { longUrl: "https://example.com/a-page", ...fields });
  const visit = async (name, path) => {
    const requests = [];
    const keep = (request) => requests.push(request);
    page.on("request", keep);
    await page.goto(waypost.url + path);
    page.off("request", keep);
    expect.soft(requests.filter((request) => !request.url().startsWith(waypost.url))).toEqual([]);
    const sizes = await Promise.all(requests.map((request) => request.sizes()));
    expect.soft(sizes.reduce((sum, size) => sum + size.responseBodySize, 0), name).toBeLessThan(MAX_PAGE_BYTES);
    await inspect(page, name);
  };

  const busy = await waypost.api("GET", "/v1/urls/demo-spring-sale");
  const rules = [{ longUrl: "https://example.com/app", systems: ["iOS"] }];
  const [locked, down, ended] = [await make({ password: "pin", rules }), await make({}), await make({ expiresAt: new Date(Date.now() + 3000) })];
  await waypost.api("PATCH", `/v1/urls/${locked.id}`, { version: 1, title: "Press kit" });
  await waypost.api("PUT", `/v1/urls/${down.id}/takedown`, { reason: "Phishing" });
  await waypost.api("POST", "/v1/reports", { shortUrl: locked.shortUrl, reason: "It asks for a PIN" });
  await waypost.api("PUT", "/v1/blocklist/bad.example", { reason: "Malware" });
  await waypost.api("PUT", "/v1/reserved-aliases/our-brand", { reason: "Ours" });
  await waypost.api("PUT", "/v1/presets/Newsletter", { utm: { source: "newsletter", medium: "email" } });
  await waypost.api("PUT", "/v1/schemes/spotify");
  await waypost.api("POST", "/v1/domains", { domain: "go.example.com" });
  const robot = await waypost.api("POST", "/v1/users", { email: "newsletter@example.com", service: true, team: "Marketing" });

  const open = {
    invitation: new URL(waypost.invitation).pathname,
    "sign-in": "/dashboard/sign-in",
    shorten: "/",
    report: "/dashboard/report",
    reference: "/dashboard/api",
    failure: "/dashboard/nothing",
    unknown: "/no-such-link",
    warning: `/${down.code}`,
    password: `/${locked.code}`,
    preview: `/${busy.code}+`,
  };
  for (const [name, path] of Object.entries(open)) await visit(name, path);
  await expect.poll(async () => (await waypost.api("GET", `/v1/urls/${ended.id}`)).status).toBe("expired");
  await visit("expired", `/${ended.code}`);

  await becomeAdministrator(page, waypost);
  const signedIn = {
    links: "",
    made: `?made=${busy.id}&q=nothing-like-this`,
    link: `/links/${busy.id}`,
    "quiet-link": `/links/${down.id}`,
    editor: `/links/${locked.id}/edit`,
    overview: "/overview",
    campaigns: "/campaigns",
    duplicate: `?duplicate=${locked.id}`,
    weekly: "/weekly",
    import: "/import",
    settings: "/settings",
    person: `/admin/people/${robot.id}`,
    ...Object.fromEntries(["people", "sign-in", "domains", "reports", "blocklist", "reserved", "audit"].map((name) => [`admin-${name}`, `/admin/${name}`])),
  };
  for (const [name, path] of Object.entries(signedIn)) await visit(name, `/dashboard${path}`);
});
