// What the pages gain from a script. Only the choice of a logo needs it.

const ALIAS_DEBOUNCE_MS = 300;
const LIVE_INTERVAL_MS = 2000;
const MAX_LOGO_BYTES = 100_000;

/** @typedef {{ available: boolean, detail?: string, suggestions: string[] }} AliasCheck */

/**
 * Makes an element whose text stays text.
 * @param {string} tag
 * @param {string} className
 * @param {string} text
 * @returns {HTMLElement}
 */
function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/**
 * Gives null when the request fails, or when it was sent on to the sign-in page.
 * @template T
 * @param {string} url
 * @returns {Promise<T | null>}
 */
async function fetchJson(url) {
  try {
    const response = await fetch(url, { redirect: "manual" });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.dataset.copy ?? "";
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    // A page served over plain HTTP has no clipboard.
    prompt("Copy this:", text);
  }
}

/** @param {HTMLElement} button */
function addRow(button) {
  const last = button.parentElement?.previousElementSibling;
  const row = last?.cloneNode(true);
  if (!last || !(row instanceof HTMLElement)) return;
  row.querySelectorAll("input").forEach((input) => (input.value = ""));
  last.after(row);
  row.querySelector("input")?.focus();
}

/**
 * Sends the chosen file in base64, as the API takes it.
 * @param {HTMLInputElement} picker
 * @param {HTMLInputElement} field
 */
function sendAsText(picker, field) {
  picker.closest("label")?.removeAttribute("hidden");
  picker.addEventListener("change", async () => {
    const file = picker.files?.[0] ?? new Blob();
    const fits = file.size <= MAX_LOGO_BYTES;
    picker.setCustomValidity(fits ? "" : "This file is over 100 KB.");
    const bytes = new Uint8Array(fits ? await file.arrayBuffer() : []);
    field.value = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  });
}

/**
 * @param {HTMLInputElement} input
 * @param {HTMLElement} verdict
 */
function watchAlias(input, verdict) {
  const domain = input.form?.querySelector("select");
  let latest = 0;

  /** @param {number} turn */
  async function check(turn) {
    if (turn !== latest || !input.value.trim()) return;
    const query = new URLSearchParams({ q: input.value.trim(), domain: domain?.value ?? "" });
    /** @type {AliasCheck | null} */
    const answer = await fetchJson(`/dashboard/alias?${query}`);
    // A reply that comes after further typing is about some other alias.
    if (turn !== latest || !answer) return;
    const buttons = answer.suggestions.map((alias) => {
      const button = element("button", "small", alias);
      button.setAttribute("type", "button");
      button.dataset.alias = "";
      return button;
    });
    const words = answer.available ? "That alias is free." : `The alias ${answer.detail}. These are free:`;
    verdict.replaceChildren(element("span", answer.available ? "free" : "refused", words), ...buttons);
  }

  function changed() {
    verdict.replaceChildren();
    setTimeout(check, ALIAS_DEBOUNCE_MS, ++latest);
  }

  input.addEventListener("input", changed);
  domain?.addEventListener("change", changed);
  verdict.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement) || !("alias" in target.dataset)) return;
    input.value = target.textContent;
    input.focus();
    changed();
  });
}

/** @param {HTMLElement} tiles */
async function keepLive(tiles) {
  /** @type {Record<string, number> | null} */
  const totals = document.hidden ? null : await fetchJson(tiles.dataset.live ?? "");
  if (totals) {
    for (const tile of tiles.querySelectorAll("dd")) {
      tile.textContent = (totals[tile.dataset.field ?? ""] ?? 0).toLocaleString("en");
    }
    const placeholder = document.querySelector("[data-until-clicked] .empty");
    if (placeholder && (totals.people || totals.bots)) {
      const link = Object.assign(element("a", "button", "Show the charts"), { href: location.href });
      placeholder.replaceWith(link);
    }
  }
  setTimeout(keepLive, LIVE_INTERVAL_MS, tiles);
}

/**
 * Shows a mark's value on hover. From the keyboard a chart is one tab stop, and the arrows move within it.
 * @param {HTMLElement} chart
 * @param {HTMLElement} tip
 */
function explainMarks(chart, tip) {
  const marks = [...chart.querySelectorAll("[data-tip]")];
  const row = Number(chart.dataset.marks) || 1;
  /** @type {Record<string, number>} */
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -row, ArrowDown: row };
  let current = -1;

  /** @param {number} index */
  function point(index) {
    marks[current]?.classList.remove("pointed");
    current = index;
    const mark = marks[index];
    tip.textContent = mark?.getAttribute("data-tip") ?? "";
    if (!mark) return;
    mark.classList.add("pointed");
    const box = mark.getBoundingClientRect();
    const centred = box.left + (box.width - tip.offsetWidth) / 2;
    const left = Math.max(4, Math.min(centred, document.documentElement.clientWidth - tip.offsetWidth - 4));
    tip.style.translate = `${left + scrollX}px ${box.top + scrollY - tip.offsetHeight - 6}px`;
  }

  chart.addEventListener("pointermove", ({ target }) => {
    point(marks.findIndex((mark) => target instanceof Node && mark.contains(target)));
  });
  chart.addEventListener("focus", () => point(Math.max(current, 0)));
  chart.addEventListener("pointerleave", () => point(-1));
  chart.addEventListener("blur", () => point(-1));
  chart.addEventListener("keydown", (event) => {
    const step = steps[event.key];
    if (!step) return;
    event.preventDefault();
    point(Math.max(0, Math.min(current + step, marks.length - 1)));
  });
}

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `waypost-zone=${zone}; Path=/dashboard; Max-Age=31536000; SameSite=Lax`;

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if ("copy" in target.dataset) void copy(target);
  if ("addRow" in target.dataset) addRow(target);
});

document.addEventListener("submit", (event) => {
  const question = event.target instanceof HTMLElement && event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

const aliasInput = document.querySelector("[name=customAlias]");
const aliasVerdict = document.getElementById("alias-verdict");
if (aliasInput instanceof HTMLInputElement && aliasVerdict) watchAlias(aliasInput, aliasVerdict);

const [logoPicker, logoField] = ["[data-into=logo]", "[name=logo]"].map((selector) => document.querySelector(selector));
if (logoPicker instanceof HTMLInputElement && logoField instanceof HTMLInputElement) sendAsText(logoPicker, logoField);

const liveTiles = document.querySelector("[data-live]");
if (liveTiles instanceof HTMLElement) setTimeout(keepLive, LIVE_INTERVAL_MS, liveTiles);

const sharedTip = document.getElementById("tip");
for (const chart of document.querySelectorAll("[data-marks]")) {
  if (chart instanceof HTMLElement && sharedTip) explainMarks(chart, sharedTip);
}
