// SPDX-License-Identifier: GPL-2.0-only
// Text and elements for both pages. Names from a trace reach a page only as text nodes.
"use strict";

const TOOLTIP_OFFSET = 14;

const byId = (id) => document.getElementById(id);
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
const count = (number) => Math.round(number).toLocaleString("en");

function element(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

function button(className, text, action) {
  const made = element("button", className, text);
  made.type = "button";
  made.title = text;
  made.addEventListener("click", action);
  return made;
}

// Shows control characters and those that reorder text as escapes, as the terminal views do.
function printable(text) {
  // eslint-disable-next-line no-control-regex
  return text.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

function duration(us) {
  if (us < 1e3) return `${Math.round(us)} \u00b5s`;
  return us < 1e6 ? `${(us / 1e3).toFixed(2)} ms` : `${(us / 1e6).toFixed(2)} s`;
}

// Neither 0.0% nor 100.0% unless that is exact. Sums of fractions are exact only nearly.
function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  if (part && share < 0.05) return "<0.1%";
  return `${(share < 100 - 1e-9 ? Math.min(share, 99.9) : share).toFixed(1)}%`;
}

function figure(weight, unit) {
  if (unit === "ns") return duration(weight / 1e3);
  return unit === "us" ? duration(weight) : count(weight);
}

function figureWithUnit(weight, unit) {
  if (unit === "us" || unit === "ns") return figure(weight, unit);
  const plural = { samples: "samples", hits: "hits", period: "events" }[unit];
  return `${count(weight)} ${plural && weight === 1 ? plural.slice(0, -1) : plural || unit}`;
}

function shareCell(weight, whole) {
  const cell = element("td", "number share", percent(weight, whole));
  cell.style.setProperty("--share", `${(100 * weight) / whole}%`);
  return cell;
}

function showWarnings(warnings) {
  byId("health").hidden = !warnings.length;
  for (const { code, message } of warnings) {
    const text = `: ${printable(message)}`;
    byId("health").append(element("li", "", element("b", "", printable(code)), text));
  }
}

function showTitle(title) {
  document.title = `${printable(title)} \u2013 tracedec`;
  byId("title").textContent = printable(title);
}

// Hides the tooltip if there is no content.
function showTooltip(content, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !content;
  if (!content) return;
  tooltip.replaceChildren(...content);
  tooltip.style.left = "0";
  const left = Math.min(event.clientX + TOOLTIP_OFFSET, innerWidth - tooltip.offsetWidth - 4);
  tooltip.style.left = `${left}px`;
  tooltip.style.top = `${event.clientY + TOOLTIP_OFFSET}px`;
}

// Calls changed() now, and whenever the system or the user chooses another theme.
function followTheme(changed) {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (wanted) => {
    const dark = document.documentElement.classList.toggle("dark", wanted);
    byId("theme").textContent = dark ? "Light" : "Dark";
    changed();
  };
  preference.addEventListener("change", () => setDark(preference.matches));
  byId("theme").addEventListener("click", () => setDark(undefined));
  setDark(preference.matches);
}

function themeValue(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
}

// Sizes and clears a canvas, and returns a context that draws in CSS pixels.
function prepareCanvas(canvas, width, height) {
  const context = canvas.getContext("2d");
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

function fitText(context, name, room) {
  let text = name.slice(0, room / 2); // no character is narrower than two pixels
  let width = context.measureText(text).width;
  if (text === name && width <= room) return name;
  do {
    text = text.slice(0, Math.min(text.length - 1, (text.length * room) / width));
    width = context.measureText(`${text}\u2026`).width;
  } while (text && width > room);
  return `${text}\u2026`;
}
