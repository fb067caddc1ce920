// Starts a fresh `waypost serve` for each test, and fails any test whose pages log an error.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";

export { expect };
export const PASSWORD = "correct horse battery";
export const PERSON =
  "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";

export const test = base.extend({
  userAgent: PERSON,
  serveOptions: ["", { option: true }],

  waypost: async ({ serveOptions }, use) => {
    const data = mkdtempSync(join(tmpdir(), "waypost-"));
    const options = `serve --listen 127.0.0.1:0 --trust-proxy 127.0.0.1 ${serveOptions}`.trim().split(" ");
    const server = spawn(process.env.WAYPOST_BINARY, [...options, "--data", data], { stdio: ["ignore", "pipe", "ignore"] });
    let welcome = "";
    for await (const chunk of server.stdout.iterator({ destroyOnReturn: false })) {
      welcome += chunk;
      if (welcome.includes("curl ")) break;
    }
    const [url, key] = [welcome.match(/running at (\S+)/)[1], welcome.match(/wp_\w+/)[0]];
    const api = async (method, path, body) => {
      const headers = { authorization: `Bearer ${key}` };
      const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      expect(response.ok, text).toBe(true);
      return text && JSON.parse(text);
    };
    await use({ url, key, api, invitation: welcome.match(/\S+\/invitation\/\S+/)[0] });
    server.kill();
    await once(server, "exit");
    rmSync(data, { recursive: true });
  },

  /** Another site, for links to lead to. `/form` posts to the URL in its query. */
  // eslint-disable-next-line no-empty-pattern -- Playwright requires the pattern.
  elsewhere: async ({}, use) => {
    const site = createServer((request, response) => {
      const target = new URL(request.url, "http://localhost").searchParams.get("action");
      const form = `<form method=post action="${target}"><input name=longUrl value=evil.example><button>Go</button></form>`;
      response.writeHead(200, { "content-type": "text/html" }).end(target ? form : "<h1>Arrived</h1>");
    });
    await once(site.listen(0, "127.0.0.1"), "listening");
    await use(`http://127.0.0.1:${site.address().port}`);
    site.close().closeAllConnections();
  },

  consoleErrors: [
    async ({ context }, use) => {
      const errors = [];
      // Chromium logs the status of a page that is a 4xx on purpose, such as a refused form.
      const isOwnStatus = (message) => /status of 4\d\d/.test(message.text()) && !/assets|favicon|\/qr/.test(message.location().url);
      context.on("console", (message) => message.type() === "error" && !isOwnStatus(message) && errors.push(message.text()));
      context.on("weberror", (error) => errors.push(String(error.error())));
      await use(errors);
      expect(errors).toEqual([]);
    },
    { auto: true },
  ],
});

export async function becomeAdministrator(page, waypost) {
  await page.goto(waypost.invitation);
  await page.getByLabel("Email").fill("admin@example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
}

/** Moves the focus with Tab alone. */
export async function tabTo(page, target) {
  await expect(target).toBeVisible();
  for (let presses = 0; presses < 150; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`Tab never reaches ${target}`);
}

const WIDTHS = { desktop: 1280, phone: 375 };

/** Checks the page at each width and in each theme. With SCREENSHOTS set to a folder, it also saves a picture of each. */
export async function inspect(page, name) {
  for (const [device, width] of Object.entries(WIDTHS)) {
    await page.setViewportSize({ width, height: 800 });
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
    expect.soft(overflow, `${name} is wider than a ${device}`).toBe(0);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      if (process.env.SCREENSHOTS) {
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${device}-${colorScheme}.png`, fullPage: true, caret: "initial" });
      }
      // Two of the four cover both widths and both themes.
      if ((device === "desktop") !== (colorScheme === "light")) continue;
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect.soft(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), name).toEqual([]);
    }
  }
}
