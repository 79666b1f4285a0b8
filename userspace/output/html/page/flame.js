// SPDX-License-Identifier: GPL-2.0-only
// Draws boxes on a canvas, and moves among them by mouse and keyboard. The canvas is only as tall
// as the window onto the graph, so a stack of any depth costs the same to scroll through.
"use strict";

const ROW_HEIGHT = 19;
const MARGIN = 3;
const NARROWEST = 1.5; // pixels; narrower boxes are drawn together as one
const NARROWEST_OPENED = 12; // what the first of those grows to when they are clicked
const NARROWEST_NAMED = 28;

// A number from 0 to 1 that depends only on the text.
function scatter(text) {
  let hash = 2166136261;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 16777619);
  return ((hash ^ (hash >>> 15)) >>> 0) / 2 ** 32;
}

class Flame {
  // Calls listener.point(cell, event) as the mouse moves, and listener.select(box).
  constructor(element, listener) {
    this.element = element;
    this.listener = listener;
    this.canvas = element.querySelector("canvas");
    this.root = null;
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

  show(root) {
    this.root = root;
    this.zoom(root);
  }

  // Takes a flag for each label, or null to dim nothing.
  highlight(matches) {
    this.matches = matches;
    this.draw();
  }

  readTheme() {
    const style = getComputedStyle(this.element);
    this.theme = (name) => style.getPropertyValue(`--${name}`).trim();
    this.font = `12px ${style.fontFamily}`;
    this.colors = new Map();
    this.draw();
  }

  get zoomed() {
    return this.span < this.root.total || this.top !== this.root;
  }

  zoom(box, start = box.start, span = box.total) {
    Object.assign(this, { top: box, start, span });
    this.layOut();
    this.select(box);
  }

  open(cell) {
    if (!cell) return;
    const { box, rest } = cell;
    if (!rest) return this.zoom(box);
    const span = Math.min(rest.total, (box.total * this.width) / NARROWEST_OPENED);
    this.zoom(box.parent, box.start, span);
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
    const shown = () => this.rows[box.depth]?.some((cell) => cell.box === box && !cell.rest);
    if (!shown()) this.zoom(box.parent);
    if (!shown()) this.zoom(box);
    this.select(box);
  }

  press(event) {
    const box = this.selected;
    const beside = (step) => {
      const row = this.rows[box.depth] ?? [];
      const neighbour = row[row.findIndex((cell) => cell.box === box) + step];
      return box.parent?.children[box.rank + step] ?? neighbour?.box;
    };
    const action = {
      ArrowUp: () => this.reveal(box.parent),
      ArrowDown: () => this.reveal(box.children[0]),
      ArrowLeft: () => this.reveal(beside(-1)),
      ArrowRight: () => this.reveal(beside(1)),
      Enter: () => this.zoom(box),
      " ": () => this.zoom(box),
      Backspace: () => this.zoom(this.top.parent ?? this.root),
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

  // Finds the cells of each row, left to right.
  layOut() {
    const extent = this.canvas.parentElement;
    const end = this.start + this.span;
    this.width = extent.clientWidth;
    const scale = this.width / this.span;
    const cell = (box, from, to, rest) => ({
      box,
      rest,
      left: Math.max(from - this.start, 0) * scale,
      right: Math.min(to - this.start, this.span) * scale,
    });
    this.rows = [];
    let row = this.root.total ? [cell(this.root, 0, this.root.total)] : [];
    while (row.length) {
      const below = [];
      for (const { box, rest } of row) {
        for (const child of rest ? [] : box.children) {
          if (child.end <= this.start) continue;
          if (child.start >= end) break;
          if (child.total * scale >= NARROWEST) {
            below.push(cell(child, child.start, child.end));
            continue;
          }
          const count = box.children.length - child.rank;
          const total = box.childrenEnd - child.start;
          below.push(cell(child, child.start, box.childrenEnd, { count, total }));
          break;
        }
      }
      this.rows.push(row);
      row = below;
    }
    extent.style.height = `${this.rows.length * ROW_HEIGHT + 2 * MARGIN}px`;
    this.draw();
  }

  cellAt(event) {
    const y = event.offsetY + this.element.scrollTop - MARGIN;
    const row = this.rows[Math.floor(y / ROW_HEIGHT)];
    return row?.find(({ left, right }) => event.offsetX >= left && event.offsetX < right);
  }

  // Functions of one module share a hue, and differ a little in lightness.
  color(label) {
    if (!this.colors.has(label)) {
      let color = this.theme(["incomplete", "gap"].includes(label.kind) ? label.kind : "neutral");
      if (label.module) {
        const hue = Number(this.theme(label.kind)) + 26 * scatter(label.module) - 11;
        const lightness = Number(this.theme("lightness")) + 9 * scatter(label.name) - 4;
        const saturation = this.theme("saturation") * (this.theme(`${label.kind}-strength`) || 1);
        color = `hsl(${hue} ${saturation}% ${lightness}%)`;
      }
      this.colors.set(label, color);
    }
    return this.colors.get(label);
  }

  draw() {
    if (!this.root) return;
    const { canvas, width } = this;
    const { clientHeight: height, scrollTop } = this.element;
    const context = canvas.getContext("2d");
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = this.font;
    context.textBaseline = "middle";
    const ink = Object.fromEntries(["text", "faint", "dimmed"].map((n) => [n, this.theme(n)]));
    const first = Math.max(Math.floor((scrollTop - MARGIN) / ROW_HEIGHT), 0);
    this.rows.slice(first, first + height / ROW_HEIGHT + 2).forEach((row, index) => {
      const y = (first + index) * ROW_HEIGHT + MARGIN - scrollTop;
      for (const cell of row) this.drawCell(context, ink, cell, y);
    });
  }

  drawCell(context, ink, { box, rest, left, right }, y) {
    const dimmed = rest || (this.matches && !this.matches[box.label.index]);
    const width = right - left > 3 ? right - left - 1 : right - left;
    context.globalAlpha = box.depth < this.top.depth && !this.matches ? 0.6 : 1;
    context.fillStyle = dimmed ? ink.dimmed : this.color(box.label);
    context.fillRect(left, y, width, ROW_HEIGHT - 1);
    context.globalAlpha = 1;
    if (width >= NARROWEST_NAMED) {
      const name = rest ? `(${rest.count.toLocaleString("en")} more)` : box.label.name;
      context.fillStyle = dimmed ? ink.faint : box.label.kind === "incomplete" ? "#fff" : ink.text;
      context.fillText(this.fit(context, name, width - 8), left + 4, y + ROW_HEIGHT / 2);
    }
    if (box === this.selected && !rest && this.element.matches(":focus")) {
      context.strokeStyle = ink.text;
      context.lineWidth = 2;
      context.strokeRect(left + 1, y + 1, Math.max(width - 2, 1), ROW_HEIGHT - 3);
    }
  }

  fit(context, name, room) {
    let text = name.slice(0, room / 2); // no character is narrower than two pixels
    let width = context.measureText(text).width;
    if (text === name && width <= room) return name;
    do {
      text = text.slice(0, Math.min(text.length - 1, (text.length * room) / width));
      width = context.measureText(`${text}\u2026`).width;
    } while (text && width > room);
    return `${text}\u2026`;
  }
}
