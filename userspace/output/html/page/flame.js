// SPDX-License-Identifier: GPL-2.0-only
// Draws boxes on a canvas, and moves among them by mouse and keyboard. The canvas is only as tall
// as the window onto the graph, so a stack of any depth costs the same to scroll through.
"use strict";

const ROW_HEIGHT = 19;
const MARGIN = 3;
const NARROWEST = 1.5; // pixels; narrower boxes are drawn together as one
const NARROWEST_NAMED = 28;

// A number from 0 to 1 that depends only on the text.
function hashFraction(text) {
  let hash = 2166136261;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 16777619);
  return ((hash ^ (hash >>> 15)) >>> 0) / 2 ** 32;
}

class Flame {
  // The listener has point(cell, event), select(box), zoom(box, opened) and colorOf(box).
  constructor(element, listener) {
    this.element = element;
    this.listener = listener;
    this.canvas = element.querySelector("canvas");
    this.root = null;
    this.top = null;
    this.opened = 0;
    this.selected = null;
    this.rows = [];
    this.matches = null;
    this.canvas.addEventListener("mousemove", (event) => {
      const cell = this.cellAt(event);
      this.canvas.style.cursor = cell ? "pointer" : "";
      listener.point(cell, event);
    });
    this.canvas.addEventListener("mouseleave", () => listener.point(null));
    this.canvas.addEventListener("click", (event) => this.open(this.cellAt(event)));
    element.addEventListener("keydown", (event) => this.press(event));
    element.addEventListener("scroll", () => this.draw());
    for (const type of ["focus", "blur"]) element.addEventListener(type, () => this.draw());
    new ResizeObserver(() => this.root && this.layOut()).observe(element);
  }

  // Fills the width with a box, or with its children from the rank of an opened joined box on.
  show(top, opened) {
    if (top === this.top && opened === this.opened) return;
    const first = opened ? top.children[opened] : null;
    this.root = top.graph.root;
    this.top = top;
    this.opened = first ? opened : 0;
    this.start = first ? first.start : top.start;
    this.span = first ? top.childrenEnd - first.start : top.total;
    this.layOut();
    this.select(first || top);
  }

  // Takes Matches, or null to dim nothing.
  highlight(matches) {
    this.matches = matches;
    this.draw();
  }

  readTheme() {
    const values = new Map();
    this.theme = (name) => values.get(name) || values.set(name, themeValue(name)).get(name);
    this.draw();
  }

  get zoomed() {
    return this.top !== this.root || this.opened > 0;
  }

  // A joined box that starts at the first child opens like its parent, but wholly.
  open(cell) {
    if (cell && cell.rest) this.listener.zoom(cell.box.parent, cell.box.rank);
    else if (cell) this.listener.zoom(cell.box, 0);
  }

  select(box) {
    const top = box.depth * ROW_HEIGHT;
    const lowest = top + 3 * ROW_HEIGHT - this.element.clientHeight;
    this.selected = box;
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, lowest), top);
    this.draw();
    this.listener.select(box);
  }

  // Selects a box, and zooms as far as is needed to see it.
  reveal(box) {
    if (!box) return;
    const shown = () => (this.rows[box.depth] || []).some((cell) => cell.box === box && !cell.rest);
    if (!shown() && box.parent) this.listener.zoom(box.parent, 0);
    if (!shown()) this.listener.zoom(box, 0);
    this.select(box);
  }

  press(event) {
    const box = this.selected;
    const beside = (step) => {
      const row = this.rows[box.depth] || [];
      const neighbour = row[row.findIndex((cell) => cell.box === box) + step];
      return (box.parent && box.parent.children[box.rank + step]) || (neighbour && neighbour.box);
    };
    const action = {
      ArrowUp: () => this.reveal(box.parent),
      ArrowDown: () => this.reveal(box.children[0]),
      ArrowLeft: () => this.reveal(beside(-1)),
      ArrowRight: () => this.reveal(beside(1)),
      Enter: () => this.listener.zoom(box, 0),
      " ": () => this.listener.zoom(box, 0),
      Backspace: () => this.listener.zoom((!this.opened && this.top.parent) || this.top, 0),
      Home: () => this.reveal(this.root),
      End: () => {
        let leaf = box;
        while (leaf.children.length) leaf = leaf.children[0];
        this.reveal(leaf);
      },
    }[event.key];
    if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  cellOf(box, end, rest) {
    const scale = this.width / this.span;
    const left = Math.max(box.start - this.start, 0) * scale;
    return { box, rest, left, right: Math.min(end - this.start, this.span) * scale };
  }

  // The children of the box that fills the width are joined only if that leaves some unjoined, and
  // never once they have been opened.
  addChildren(cells, box) {
    const { children } = box;
    const isNarrow = (child) => (child.total * this.width) / this.span < NARROWEST;
    if (box.depth < this.top.depth) {
      let next = this.top;
      while (next.parent !== box) next = next.parent;
      cells.push(this.cellOf(next, next.end, null));
      return;
    }
    const joins = box !== this.top || (!this.opened && children.length && !isNarrow(children[0]));
    for (const child of box === this.top ? children.slice(this.opened) : children) {
      if (joins && isNarrow(child)) {
        const rest = { count: children.length - child.rank, total: box.childrenEnd - child.start };
        cells.push(this.cellOf(child, box.childrenEnd, rest));
        return;
      }
      cells.push({ ...this.cellOf(child, child.end, null), narrow: isNarrow(child) });
    }
  }

  // Finds the cells of each row, left to right.
  layOut() {
    const extent = this.canvas.parentElement;
    this.width = extent.clientWidth;
    this.rows = [];
    let row = this.root.total ? [this.cellOf(this.root, this.root.end, null)] : [];
    while (row.length) {
      const below = [];
      for (const cell of row) if (!cell.rest && !cell["narrow"]) this.addChildren(below, cell.box);
      this.rows.push(row);
      row = below;
    }
    extent.style.height = `${this.rows.length * ROW_HEIGHT + 2 * MARGIN}px`;
    this.draw();
  }

  cellAt(event) {
    const y = event.offsetY + this.element.scrollTop - MARGIN;
    const row = this.rows[Math.floor(y / ROW_HEIGHT)] || [];
    return row.find(({ left, right }) => event.offsetX >= left && event.offsetX < right);
  }

  // Functions of one module share a hue, and differ a little in lightness.
  colorByCode({ label, ofWaker }) {
    if (["incomplete", "gap"].includes(label.kind)) return this.theme(label.kind);
    if (!label.module) return this.theme(ofWaker ? "woken" : "neutral");
    const kind = ofWaker ? "waker" : label.kind;
    const hue = Number(this.theme(kind)) + 26 * hashFraction(label.module) - 11;
    const lightness = Number(this.theme("lightness")) + 9 * hashFraction(label.name) - 4;
    const saturation = this.theme("saturation") * (this.theme(`${kind}-strength`) || 1);
    return `hsl(${hue} ${saturation}% ${lightness}%)`;
  }

  draw() {
    if (!this.root) return;
    const { clientHeight: height, scrollTop } = this.element;
    const context = prepareCanvas(this.canvas, this.width, height);
    const first = Math.max(Math.floor((scrollTop - MARGIN) / ROW_HEIGHT), 0);
    this.rows.slice(first, first + height / ROW_HEIGHT + 2).forEach((row, index) => {
      const y = (first + index) * ROW_HEIGHT + MARGIN - scrollTop;
      for (const cell of row) this.drawCell(context, cell, y);
      for (const cell of this.matches ? row : []) this.drawHiddenMatches(context, cell, y);
    });
  }

  drawCell(context, { box, rest, left, right }, y) {
    const dimmed = rest || (this.matches && !this.matches.has(box));
    const width = right - left > 3 ? right - left - 1 : right - left;
    context.globalAlpha = box.depth < this.top.depth && !this.matches ? 0.6 : 1;
    context.fillStyle = dimmed ? this.theme("dimmed") : this.listener.colorOf(box);
    context.fillRect(left, y, width, ROW_HEIGHT - 1);
    context.globalAlpha = 1;
    if (width >= NARROWEST_NAMED) {
      const own = isWakerSeparator(box.label) ? "woken by" : box.label.name;
      const name = rest ? `(${count(rest.count)} more)` : own;
      const isRed = context.fillStyle === this.theme("incomplete");
      context.fillStyle = isRed ? "#fff" : this.theme(dimmed ? "faint" : "text");
      context.fillText(fitText(context, name, width - 8), left + 4, y + ROW_HEIGHT / 2);
    }
    if (box === this.selected && !rest && this.element.matches(":focus")) {
      context.strokeStyle = this.theme("text");
      context.lineWidth = 2;
      context.strokeRect(left + 1, y + 1, Math.max(width - 2, 1), ROW_HEIGHT - 3);
    }
  }

  // A stripe stands for each box that is too narrow to draw and that holds a match.
  drawHiddenMatches(context, { box, rest, narrow }, y) {
    let drawnUntil = -1;
    context.fillStyle = this.theme("accent");
    for (const hidden of rest ? box.parent.children.slice(box.rank) : narrow ? [box] : []) {
      const left = Math.min(this.cellOf(hidden, hidden.end, null).left, this.width - NARROWEST);
      if (left < drawnUntil || !this.matches.within(hidden)) continue;
      context.fillRect(left, y, NARROWEST, ROW_HEIGHT - 1);
      drawnUntil = left + 1;
    }
  }
}
