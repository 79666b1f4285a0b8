// SPDX-License-Identifier: GPL-2.0-only
// The page around the graph. Names from the trace reach it only as text nodes, never as markup.
"use strict";

const TABLE_ROWS = 100; // shown at first, and added by each click on "more"
const TOOLTIP_OFFSET = 14;
const TIMES = ["cpu", "blocked", "wall"];

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

function element(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

function duration(us) {
  if (us < 1e3) return `${Math.round(us)} \u00b5s`;
  return us < 1e6 ? `${(us / 1e3).toFixed(2)} ms` : `${(us / 1e6).toFixed(2)} s`;
}

// Neither 0.0% nor 100.0% unless that is exact.
function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  if (part && share < 0.05) return "<0.1%";
  return `${(part < whole ? Math.min(share, 99.9) : share).toFixed(1)}%`;
}

function showSummary(data) {
  const { samples, stacks } = data;
  const event = data.event ? ` of ${data.event}` : "";
  const others = data.events.filter(({ name, samples }) => name !== data.event && samples);
  const counts = [
    `${count(samples.total)} samples${event}`,
    data.end_ns > data.start_ns && duration((data.end_ns - data.start_ns) / 1e3),
    `${count(samples.lost)} lost`,
    samples.idle && `${count(samples.idle)} more on idle CPUs`,
    ...others.map(({ name, samples }) => `also in the trace: ${count(samples)} of ${name}`),
  ];
  document.title = `${printable(data.title)} \u2013 tracedec`;
  byId("title").textContent = printable(data.title);
  byId("counts").textContent = printable(counts.filter(Boolean).join(" \u00b7 "));

  const verdicts = Object.entries(stacks).filter(([, number]) => number);
  for (const [verdict, number] of verdicts) {
    byId("verdict-bar").appendChild(element("div", verdict)).style.flex = number / samples.total;
  }
  const shares = verdicts.map(([verdict, n]) => `${percent(n, samples.total)} ${verdict}`);
  const gaps = data.gaps ? `; ${percent(data.gaps, samples.total)} with a gap` : "";
  byId("verdicts").textContent = shares.length ? `Stacks: ${shares.join(", ")}${gaps}` : "";

  byId("health").hidden = !data.health.length;
  for (const { code, message } of data.health) {
    byId("health").append(element("li", "", element("b", "", code), `: ${printable(message)}`));
  }
}

// The choices of the thread filter: all, then each process and its threads, busiest first.
function threadChoices(data) {
  const weights = new Float64Array(data.threads.length);
  const time = data.times.cpu.note ? data.times.wall : data.times.cpu;
  time.weights.forEach((weight, entry) => (weights[data.entries[3 * entry]] += weight));

  const group = (members, id, name) => {
    const groups = new Map();
    for (const index of members) {
      const thread = data.threads[index];
      const key = thread[id] > 0 ? thread[id] : thread[name];
      if (!groups.has(key)) groups.set(key, { members: [], weight: 0 });
      const found = groups.get(key);
      found.text = printable(thread[name]) + (thread[id] > 0 ? ` (${thread[id]})` : "");
      found.members.push(index);
      found.weight += weights[index];
    }
    return [...groups.values()].sort((a, b) => b.weight - a.weight);
  };
  const choices = [{ text: "All threads", members: [...data.threads.keys()] }];
  for (const process of group(data.threads.keys(), "pid", "process")) {
    const threads = group(process.members, "tid", "name");
    if (threads.length > 1) choices.push({ ...process, text: `${process.text}, all threads` });
    for (const thread of threads) {
      choices.push({ ...thread, text: (threads.length > 1 ? "\u2003" : "") + thread.text });
    }
  }
  return choices;
}

// A test for labels: any part of the name or module, whatever its case, or /a regular expression/.
function parseSearch(text) {
  const pattern = /^\/(.+)\/(i?)$/.exec(text);
  if (pattern) {
    const regex = new RegExp(pattern[1], pattern[2]);
    return ({ name }) => regex.test(name);
  }
  const lower = text.toLowerCase();
  return ({ name, module }) => `${name}\n${module}`.toLowerCase().includes(lower);
}

class Page {
  constructor(data) {
    this.times = data.times;
    this.profile = new Profile(data);
    this.choices = threadChoices(data);
    this.hasWakers = data.entries.some((node, at) => at % 3 === 2 && node);
    this.sort = "self";
    this.flame = new Flame(byId("flame"), this);
    for (const { text } of this.choices) byId("thread").append(element("option", "", text));
    byId("wakers").checked = data.wakers;
    this.listen();
    this.followTheme();

    // With no samples, the scheduler's time is the best that there is to show.
    const fallBack = data.time === "cpu" && data.times.cpu.note && !data.times.wall.note;
    this.notice = fallBack ? `${data.times.cpu.note}. This is wall time` : "";
    this.setTime(fallBack ? "wall" : data.time);
    this.notice = "";
    byId("flame").focus({ focusVisible: false });
  }

  listen() {
    byId("time").addEventListener("change", (event) => this.setTime(event.target.value));
    for (const id of ["thread", "wakers"]) byId(id).addEventListener("change", () => this.sum());
    byId("invert").addEventListener("change", () => this.showGraph());
    byId("search").addEventListener("input", () => this.search());
    byId("reset").addEventListener("click", () => this.reset());
    byId("more").addEventListener("click", () => this.showRows(this.shown + TABLE_ROWS));
    for (const heading of document.querySelectorAll("[data-sort]")) {
      heading.addEventListener("click", () => {
        this.sort = heading.dataset.sort;
        this.sortRows();
        this.showRows();
      });
    }
    document.addEventListener("keydown", (event) => this.press(event));
  }

  followTheme() {
    const preference = matchMedia("(prefers-color-scheme: dark)");
    const setDark = (wanted) => {
      const dark = document.documentElement.classList.toggle("dark", wanted);
      byId("theme").textContent = dark ? "Light" : "Dark";
      this.flame.readTheme();
    };
    preference.addEventListener("change", () => setDark(preference.matches));
    byId("theme").addEventListener("click", () => setDark(undefined));
    setDark(preference.matches);
  }

  press(event) {
    const typing = event.target.matches("#search, select");
    const actions = {
      "/": () => byId("search").select(),
      i: () => byId("invert").click(),
      ...Object.fromEntries(TIMES.map((time, index) => [index + 1, () => this.setTime(time)])),
    };
    let action = typing ? null : actions[event.key];
    if (event.key === "Escape") action = () => this.escape(event.target === byId("search"));
    if (event.key === "Enter" && event.target === byId("search")) {
      action = () => byId("flame").focus();
    }
    if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  // Undoes the zoom first, and then the search.
  escape(inSearch) {
    if (inSearch || !this.flame.zoomed) {
      byId("search").value = "";
      this.search();
      byId("flame").focus();
    } else {
      this.reset();
    }
  }

  reset() {
    this.flame.zoom(this.flame.root);
    byId("flame").focus();
  }

  setTime(name) {
    this.time = this.times[name];
    document.querySelector(`#time [value=${name}]`).checked = true;
    byId("wakers-label").hidden = name === "cpu" || !this.hasWakers;
    byId("unit").textContent = { samples: "Samples", period: "Period", us: "Time" }[this.time.unit];
    this.sum();
  }

  sum() {
    const wanted = [];
    for (const index of this.choices[byId("thread").selectedIndex].members) wanted[index] = true;
    // A waker's frames are drawn, but the time is not theirs, so the table leaves them out.
    const own = this.profile.sum(this.time.weights, wanted, false);
    const withWakers = byId("wakers").checked && !byId("wakers-label").hidden;
    this.sums = withWakers ? this.profile.sum(this.time.weights, wanted, true) : own;
    this.total = own.total[ROOT];
    this.functions = this.profile.functions(own);
    const empty = !this.total && (this.time.note ?? "these threads have no time of this kind");
    byId("note").hidden = !(empty || this.notice);
    byId("note").textContent = `${empty || this.notice}.`;
    this.sortRows();
    this.showGraph();
    this.search();
  }

  showGraph() {
    this.flame.show(this.profile.graph(this.sums, byId("invert").checked));
  }

  search() {
    const text = byId("search").value;
    let result = "";
    this.matches = null;
    try {
      if (text) this.matches = Uint8Array.from(this.profile.labels, parseSearch(text));
    } catch {
      result = "Not a regular expression";
    }
    if (this.matches) {
      const weight = this.profile.matched(this.sums, this.matches);
      result = weight ? `${percent(weight, this.total)} matched` : "No match";
    }
    byId("matched").textContent = result;
    this.flame.highlight(this.matches);
    this.showRows();
  }

  figure(weight) {
    return this.time.unit === "us" ? duration(weight) : count(weight);
  }

  amount(weight) {
    const unit = { samples: weight === 1 ? " sample" : " samples", period: " events", us: "" };
    return `${this.figure(weight)}${unit[this.time.unit]} (${percent(weight, this.total)})`;
  }

  describe({ box, rest }) {
    if (rest) {
      return [element("b", "", `${count(rest.count)} too narrow to draw`), this.amount(rest.total)];
    }
    const own = box.end - box.childrenEnd;
    const showOwn = own && box.parent && !byId("invert").checked;
    const kind = {
      thread: "thread",
      incomplete: "these stacks did not reach their root",
      gap: "frames are missing here",
    };
    return [
      element("b", "", box.label.name),
      element("span", "faint", ` ${kind[box.label.kind] ?? box.label.module} `),
      element("span", "", this.amount(box.total) + (showOwn ? `, self ${this.amount(own)}` : "")),
    ];
  }

  select(box) {
    byId("details").replaceChildren(...this.describe({ box }));
    byId("reset").disabled = !this.flame.zoomed;
  }

  point(cell, event) {
    const tooltip = byId("tooltip");
    tooltip.hidden = !cell;
    if (!cell) return;
    tooltip.replaceChildren(...this.describe(cell));
    tooltip.style.left = "0";
    const left = Math.min(event.clientX + TOOLTIP_OFFSET, innerWidth - tooltip.offsetWidth - 4);
    tooltip.style.left = `${left}px`;
    tooltip.style.top = `${event.clientY + TOOLTIP_OFFSET}px`;
  }

  sortRows() {
    const [first, second] = this.sort === "self" ? ["self", "total"] : ["total", "self"];
    this.functions.sort((a, b) => b[first] - a[first] || b[second] - a[second]);
    for (const heading of document.querySelectorAll("[data-sort]")) {
      heading.ariaSort = heading.dataset.sort === this.sort ? "descending" : null;
    }
  }

  showRows(limit = TABLE_ROWS) {
    const rows = this.functions.filter(({ label }) => !this.matches || this.matches[label.index]);
    const rest = rows.slice(limit);
    const restWeight = rest.reduce((sum, row) => sum + row.self, 0);
    this.shown = limit;
    byId("rows").replaceChildren(...rows.slice(0, limit).map((row) => this.tableRow(row)));
    byId("more").hidden = !rest.length;
    byId("more").textContent = `(${count(rest.length)} more, ${percent(restWeight, this.total)})`;
  }

  tableRow({ label, self, total }) {
    const share = (weight) => {
      const cell = element("td", "number share", percent(weight, this.total));
      cell.style.setProperty("--share", `${(100 * weight) / this.total}%`);
      return cell;
    };
    const name = element("button", label.kind, label.name);
    name.title = label.name;
    name.addEventListener("click", () => {
      byId("search").value = `/^${label.name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$/`;
      this.search();
      byId("flame").focus();
    });
    const cells = [element("td", "number", this.figure(self)), element("td", "", name)];
    const module = element("td", "module", label.module);
    return element("tr", "", share(self), share(total), ...cells, module);
  }
}

const page = (() => {
  const data = JSON.parse(byId("profile").textContent);
  showSummary(data);
  return new Page(data);
})();
