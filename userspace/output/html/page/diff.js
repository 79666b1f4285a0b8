// SPDX-License-Identifier: GPL-2.0-only
// The page of a diff. By default each stack is as wide as it is on its larger side, so that what
// vanished is drawn too. A colour gives the change, and is strong only if that is significant.
"use strict";

const SIDES = ["before", "after"];

const points = (change) => `${change > 0 ? "+" : ""}${change.toFixed(1)}`;
const keyOf = ({ name, module }) => `${printable(name)}\n${printable(module)}`;

class DiffPage extends Viewer {
  constructor(data) {
    const tree = new Tree(data.tree);
    super(tree, { widths: "both", sort: "self" }, ["widths"]);
    this.data = data;
    this.sides = SIDES.map((side) => data.runs.filter((run) => run.side === side));
    this.shares = this.readShares();
    this.changes = new WeakMap();
    const labels = new Map(tree.labels.filter(isFunction).map((label) => [keyOf(label), label]));
    this.rows = data.rows.map((row) => ({ ...row, label: labels.get(keyOf(row)) }));
    this.rowOf = new Map(this.rows.map((row) => [row.label, row]));
    this.showHeader();
    byId("widths").addEventListener("change", ({ target }) => this.go({ widths: target["value"] }));
    this.start();
  }

  // The self weight of each node on each side, in percent, on the same scale as the rows.
  readShares() {
    const numbers = new Numbers(this.data.weights);
    const totals = this.sides.map((runs) => runs.reduce((sum, run) => sum + run.total, 0));
    return this.sides.map((runs, side) => {
      const whole = this.data.absolute ? (totals[0] / this.sides[0].length) * runs.length : totals[side];
      return new Float64Array(this.tree.size).map(() => (100 * numbers.next()) / whole);
    });
  }

  showHeader() {
    const { data } = this;
    const nameOf = (runs) => (runs.length > 1 ? `${runs.length} runs` : runs[0].name);
    const sum = (runs, key) => runs.reduce((total, run) => total + run[key], 0);
    const sides = this.sides.map((runs, side) => {
      const total = figureWithUnit(sum(runs, "total") / runs.length, data.unit);
      return `${SIDES[side]}: ${total}${runs.length > 1 ? " a run" : ""}, ${count(sum(runs, "lost"))} lost`;
    });
    const scale = data.absolute ? "in percent of the time before" : "in percent of each side";
    const significant = data.rows.filter((row) => row.significant).length;
    showTitle(data.title || this.sides.map(nameOf).join(" \u2192 "));
    byId("counts").textContent = printable([data.event, ...sides, scale].filter(Boolean).join(" \u00b7 "));
    byId("verdicts").textContent = `Significant changes in self: ${significant || "none"}`;
    byId("interval").textContent = `${data.confidence}% interval`;
    showWarnings(
      data.runs.flatMap(({ name, health }) => {
        return health.map(({ code, message }) => ({ code, message: `${name}: ${message}` }));
      })
    );
  }

  sum() {
    const [before, after] = this.shares;
    const larger = () => before.map((share, node) => Math.max(share, after[node]));
    this.weights = this.shares[SIDES.indexOf(this.view.widths)] || larger();
  }

  stacksToDraw() {
    const leaves = new Uint32Array(this.tree.size).map((_, node) => node);
    const [before, after] = this.shares;
    // A stack without width stays among the items, since it counts for the other side of a box.
    const items = leaves.filter((node) => before[node] || after[node]);
    return { tree: this.tree, items, leaves, weights: this.weights, threads: null };
  }

  renderPage(changed) {
    const widths = SIDES.includes(this.view.widths) ? this.view.widths : "both";
    document.querySelector(`#widths [value=${widths}]`)["checked"] = true;
    return changed;
  }

  // A function has no panel here, so choosing it finds it in the graph.
  focusOn(label) {
    const box = new Matches(this.tree, this.tree.flagsOf(label)).first(this.graph.root);
    byId("flame").focus();
    if (box && box.total) this.flame.reveal(box);
    this.go({ focus: String(label.index) }, true);
  }

  changeOf(box) {
    if (!this.changes.has(box)) {
      const [before, after] = this.shares.map((shares) => sumOf(box.items, shares));
      const row = this.rowOf.get(box.label);
      const significant = row && (row.significant || row.total_significant);
      this.changes.set(box, { before, after, significant });
    }
    return this.changes.get(box);
  }

  colorOf(box) {
    const { before, after, significant } = this.changeOf(box);
    const { theme } = this.flame;
    const change = Math.abs(after - before) / Math.max(before, after) || 0;
    const strength = Math.sqrt(change) * (significant ? 1 : 0.25);
    const hue = theme(after > before ? "grew" : after ? "shrank" : "vanished");
    const lightness = Number(theme("unchanged")) + strength * (theme("changed") - theme("unchanged"));
    return `hsl(${hue} ${strength * theme("saturation")}% ${lightness}%)`;
  }

  amountsOf(box) {
    const { before, after } = this.changeOf(box);
    const note = !after ? ", vanished" : !before ? ", new" : "";
    return `${percent(before, 100)} \u2192 ${percent(after, 100)} (${points(after - before)}${note})`;
  }

  // The report has them in the order of their self changes.
  sortedRows() {
    const size = (row) => Math.abs(row.after_total - row.before_total);
    if (this.view.sort !== "total") return this.rows;
    return [...this.rows].sort((a, b) => b.total_significant - a.total_significant || size(b) - size(a));
  }

  tableRow(row) {
    const change = row.after - row.before;
    const verdict = row.diluted ? "diluted" : "noise";
    return element(
      "tr",
      row.significant ? "" : "faint",
      element("td", "number amount", percent(row.before, 100)),
      element("td", "number amount", percent(row.after, 100)),
      element("td", `number ${row.significant ? (change > 0 ? "grew" : "shrank") : ""}`, points(change)),
      element(
        "td",
        "number interval",
        `${points(row.low)} to ${points(row.high)}${row.significant ? "" : `, ${verdict}`}`
      ),
      element("td", "number", points(row.after_total - row.before_total)),
      element("td", "", this.nameButton(row.label)),
      element("td", "module", row.label.module)
    );
  }
}

window["page"] = new DiffPage(JSON.parse(byId("profile").textContent));
