import { becomeAdministrator, expect, inspect, test } from "./fixtures.js";

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const fill = async (page, values) => {
  for (const [label, value] of Object.entries(values)) await page.getByLabel(label, { exact: true }).fill(value);
};

test("a campaign gets a link for each channel, its own QR codes, and a new name", async ({ page, waypost, elsewhere }) => {
  await becomeAdministrator(page, waypost);
  await page.getByRole("link", { name: "Campaigns" }).click();
  for (const name of ["Newsletter", "Poster"]) {
    await fill(page, { Name: name, Source: name.toLowerCase() });
    await press(page, "Save the preset");
    await expect(page.getByText(`utm_source=${name.toLowerCase()}`)).toBeVisible();
  }
  await fill(page, { Colour: "#ffee00" });
  await press(page, "Save the look");
  await expect(page.getByRole("alert")).toContainText("The colour would not scan");
  await fill(page, { Colour: "#1a2b6d" });
  const logo = await page.locator(".brand svg").screenshot({ caret: "initial" });
  await page.getByLabel("Logo").setInputFiles({ name: "logo.png", mimeType: "image/png", buffer: logo });
  await expect(page.locator("[name=logo]")).not.toHaveValue("");
  await press(page, "Save the look");
  await expect(page.getByLabel("Remove the logo")).toBeVisible();
  expect(await waypost.api("GET", "/v1/qr-style")).toEqual({ color: "1a2b6d", background: "ffffff", hasLogo: true });

  await page.getByRole("link", { name: "Links", exact: true }).click();
  await page.getByText("Campaign (UTM)").click();
  await fill(page, { Destination: `${elsewhere}/sale`, Tags: "sprng", Campaign: "spring" });
  for (const name of ["Newsletter", "Poster"]) await page.getByLabel(name).check();
  await press(page, "Shorten");
  const made = page.getByRole("region", { name: "Your links are ready" }).getByRole("listitem");
  await expect(made).toContainText(["utm_source=newsletter&utm_campaign=spring", "utm_source=poster&utm_campaign=spring"]);
  await inspect(page, "made-several");

  await page.getByRole("link", { name: "Campaigns" }).click();
  await page.getByLabel("Change sprng").click();
  await fill(page, { "New name": "spring" });
  await inspect(page, "campaigns-in-use");
  await press(page, "Rename");
  await expect(page.getByRole("link", { name: "spring", exact: true })).toBeVisible();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "QR as PNG" }).click()]);
  expect(download.suggestedFilename()).toBe("spring.zip");
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByLabel("Change spring").click();
  await press(page, "Remove from every link");
  await expect(page.getByText("No tags yet")).toBeVisible();
});

test("a link with variants shows where visitors go, and can be duplicated", async ({ page, waypost }) => {
  const variants = [{ longUrl: "https://example.com/a", weight: 1, name: "Short" }, { longUrl: "https://example.com/b", weight: 3 }];
  const fields = { variants, tags: ["a, b"], utm: { source: "print" }, preview: { title: "Sale" }, forwardPath: true };
  const link = await waypost.api("POST", "/v1/urls", { longUrl: "https://example.com/a", ...fields });
  await becomeAdministrator(page, waypost);
  await expect(page.getByText("25% example.com/a?utm_source=print, 75% example.com/b")).toBeVisible();
  await page.goto(`${waypost.url}/dashboard/links/${link.id}/edit`);
  await fill(page, { Destination: "example.com/new", Medium: "poster" });
  await press(page, "Save");
  await expect(page.getByText("No visitor goes to the link's own destination")).toBeVisible();
  await expect(page.locator(".ways li")).toHaveText([/Short, 25%: .*a\?utm_source=print&utm_medium=poster/, /Variant 2, 75%/]);
  await inspect(page, "link-with-variants");

  await page.getByRole("link", { name: "Duplicate" }).click();
  await fill(page, { Alias: "the-same-again" });
  await press(page, "Shorten");
  await expect(page.locator("#short-url")).toContainText("the-same-again");
  expect(await waypost.api("GET", "/v1/urls/the-same-again")).toMatchObject({ ...fields, utm: { source: "print", medium: "poster" } });
});

test("an administrator ties a domain to an app", async ({ page, waypost }) => {
  await becomeAdministrator(page, waypost);
  await page.goto(`${waypost.url}/dashboard/admin/domains`);
  await page.getByText("Open links in an app").click();
  await page.getByLabel("For Android").fill("[{oops");
  await press(page, "Save");
  await expect(page.getByRole("alert")).toContainText("The file for Android is not the JSON");
  await page.getByLabel("For Android").fill('[{"relation": []}]');
  await press(page, "Save");
  await fill(page, { Scheme: "spotify" });
  await press(page, "Allow");
  await expect(page.getByRole("button", { name: "Withdraw" })).toBeVisible();
  await waypost.api("POST", "/v1/urls", { longUrl: "spotify:album:1" });
  expect(await (await fetch(`${waypost.url}/.well-known/assetlinks.json`)).json()).toEqual([{ relation: [] }]);
});
