// SPDX-License-Identifier: GPL-2.0-only
// What both pages have: a graph, a search and a table, and a view that the address holds.
//
// The view is the only state. A control changes it with go(), and render() sets every control from
// it, so that a reload, Back and a link all give the same page. A page adds members to the view, and
// provides sum(), stacksToDraw(), amountsOf(box), colorOf(box), sortedRows() and tableRow(row).
"use strict";

const TABLE_ROWS = 100; // shown at first, and added by each click on "more"

const BOX_KINDS = {
  thread: "thread",
  incomplete: "these stacks did not reach their root",
  gap: "frames are missing here",
};

class Viewer {
  // All members of a view are strings. Those named in summed choose the stacks and their weights.
  constructor(tree, defaults, summed) {
    this.tree = tree;
    this.defaults = { invert: "", search: "", zoom: "", opened: "", focus: "", ...defaults };
    this.summed = summed;
    this.view = {};
    this.matches = null;
    this.problem = "";
    this.typing = false;
    this.search = new Search(tree.labels);
    this.flame = new Flame(byId("flame"), this);
    /** @type {any} */
    this.page = this;
  }

  start() {
    byId("invert").addEventListener("change", () => this.invert());
    byId("search").addEventListener("input", () => {
      this.go({ search: inputById("search").value }, this.typing);
      this.typing = true;
    });
    byId("reset").addEventListener("click", () => this.reset());
    byId("more").addEventListener("click", () => this.showRows(this.shown + TABLE_ROWS));
    document.querySelectorAll("th[data-sort]").forEach((heading) => {
      heading.addEventListener("click", () => this.go({ sort: heading.getAttribute("data-sort") }));
    });
    document.addEventListener("keydown", (event) => this.press(event));
    for (const type of ["popstate", "pageshow"]) addEventListener(type, () => this.readAddress());
    followTheme(() => this.readTheme());
    this.readAddress();
    byId("flame").focus(/** @type {FocusOptions} */ ({ focusVisible: false }));
  }

  readTheme() {
    this.flame.readTheme();
  }

  readAddress() {
    this.typing = false;
    this.render({ ...this.defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
  }

  // Makes a step that Back undoes, or else amends the last step.
  go(changes, amend = false) {
    const view = { ...this.view, ...changes };
    const differing = Object.entries(view).filter(([key, value]) => value !== this.defaults[key]);
    const address = `#${new URLSearchParams(differing)}`;
    if (address !== (location.hash || "#")) {
      history[amend ? "replaceState" : "pushState"](null, "", address);
    }
    this.typing = false;
    this.render(view);
  }

  render(view) {
    const old = this.view;
    const changed = (...keys) => keys.some((key) => view[key] !== old[key]);
    this.view = view;
    inputById("invert").checked = Boolean(view.invert);
    if (inputById("search").value !== view.search) inputById("search").value = view.search;
    if (changed(...this.summed)) this.page.sum();
    if (changed(...this.summed, "invert")) {
      this.graph = new Graph(this.page.stacksToDraw(), Boolean(view.invert));
    }
    const path = view.zoom.split(".").filter(Boolean).map((index) => parseInt(index, 36));
    const top = this.graph.root.follow(path);
    this.flame.show(top, top.depth === path.length ? Number(view.opened) || 0 : 0);
    inputById("reset").disabled = !this.flame.zoomed;
    if (changed("search")) this.search.run(view.search, (...result) => this.found(...result));
    else this.showMatched();
    if (changed(...this.summed, "sort", "focus")) this.showRows();
    this.renderPage(changed);
  }

  // A page sets its own controls and panels here.
  renderPage(changed) {
    return changed;
  }

  // The function that the user has chosen, or undefined.
  get focused() {
    return this.view.focus ? this.tree.labels[Number(this.view.focus)] : undefined;
  }

  focusOn(label) {
    this.go({ focus: String(label.index) });
  }

  placeOf(box, opened) {
    const zoom = box.path.map((index) => index.toString(36)).join(".");
    return { zoom, opened: opened ? String(opened) : "" };
  }

  zoom(box, opened) {
    const isChosen = !opened && box.parent && isFunction(box.label) && !box.ofWaker;
    this.go({ ...this.placeOf(box, opened), focus: isChosen ? String(box.label.index) : "" });
  }

  reset() {
    this.zoom(this.graph.root, 0);
    byId("flame").focus();
  }

  // The selected function stays selected, and zoomed in on if the graph was zoomed.
  invert() {
    const { selected, zoomed } = this.flame;
    this.go({ invert: this.view.invert ? "" : "1", zoom: "", opened: "" });
    const flags = this.tree.flagsOf(selected.label);
    const box = selected.parent && new Matches(this.tree, flags).first(this.graph.root);
    if (box && zoomed) this.go(this.placeOf(box, 0), true);
    this.flame.reveal(box);
  }

  found(flags, problem) {
    this.matches = flags && new Matches(this.tree, flags);
    this.problem = problem;
    this.flame.highlight(this.matches);
    this.showMatched();
    this.showRows();
  }

  showMatched() {
    byId("matched").textContent = this.matches ? this.describeMatches() : this.problem;
  }

  describeMatches() {
    return this.describeShare(this.graph) || "No match";
  }

  // The share of the stacks that hold a match, of all and of those in the zoom.
  describeShare(stacks) {
    const { root, top, opened, zoomed } = this.flame;
    const all = this.matches.weightIn(stacks, root.items);
    if (!all) return "";
    if (!zoomed) return `${percent(all, root.total)} matched`;
    const boxes = opened ? top.children.slice(opened) : [top];
    const here = boxes.reduce((sum, { items }) => sum + this.matches.weightIn(stacks, items), 0);
    return `${percent(all, root.total)} of all matched, ${percent(here, this.flame.span)} of the zoom`;
  }

  goToMatch(backwards) {
    const { selected } = this.flame;
    byId("flame").focus();
    if (this.matches) this.flame.reveal(this.matches[backwards ? "previous" : "next"](selected));
  }

  keys() {
    return {
      "/": () => inputById("search").select(),
      i: () => this.invert(),
      n: () => this.goToMatch(false),
      N: () => this.goToMatch(true),
    };
  }

  press(event) {
    const inSearch = event.target === byId("search");
    const typing = event.target.matches("#search, select, [type=number]");
    let action = typing ? null : this.keys()[event.key];
    if (event.key === "Escape") action = () => this.escape(inSearch);
    if (event.key === "Enter" && inSearch) action = () => this.goToMatch(event.shiftKey);
    if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  // Undoes the zoom first, and then the search.
  escape(inSearch) {
    if (!inSearch && this.flame.zoomed) return this.reset();
    this.go({ search: "" });
    byId("flame").focus();
  }

  describe({ box, rest }) {
    if (rest) {
      const share = percent(rest.total, this.graph.root.total);
      return [element("b", "", `${count(rest.count)} too narrow to draw`), `${share}; click to open`];
    }
    const isSeparator = isWakerSeparator(box.label);
    return [
      element("b", "", isSeparator ? "woken by" : box.label.name),
      element("span", "faint", ` ${BOX_KINDS[box.label.kind] || box.label.module} `),
      element("span", "amount", this.page.amountsOf(box)),
    ];
  }

  select(box) {
    byId("details").replaceChildren(...this.describe({ box, rest: null }));
  }

  point(cell, event) {
    showTooltip(cell && this.describe(cell), event);
  }

  nameButton(label) {
    return button(label.kind, label.name, () => this.focusOn(label));
  }

  showRows(limit = TABLE_ROWS) {
    const rows = this.page.sortedRows().filter(({ label }) => {
      return !this.matches || this.matches.flags[label.index];
    });
    this.shown = limit;
    byId("rows").replaceChildren(
      ...rows.slice(0, limit).map((row) => {
        const made = this.page.tableRow(row);
        made.classList.toggle("chosen", row.label === this.focused);
        return made;
      })
    );
    byId("more").hidden = rows.length <= limit;
    byId("more").textContent = this.describeRest(rows.slice(limit));
    document.querySelectorAll("th[data-sort]").forEach((heading) => {
      heading.ariaSort = heading.getAttribute("data-sort") === this.view.sort ? "descending" : null;
    });
  }

  describeRest(rows) {
    return `(${count(rows.length)} more)`;
  }
}
