// SPDX-License-Identifier: GPL-2.0-only
// The boxes of a flame graph. A box's children are made when they are first needed, so a graph
// costs what is on the screen and not what is in the profile. Nothing here touches the page.
"use strict";

const ALL = { index: -1, name: "all", module: "", kind: "text" };

class Box {
  // The items are the stacks that pass through it. The place is the graph's own.
  constructor(graph, label, items, place) {
    this.graph = graph;
    this.label = label;
    this.items = items;
    this.place = place;
    this.total = sumOf(items, graph.weights);
    this.expanded = null;
    this.parent = null;
    this.rank = 0;
    this.depth = 0;
    this.start = 0;
    this.ofWaker = false;
  }

  // Heaviest first, so that those too narrow to draw lie together at the end.
  get children() {
    if (this.expanded) return this.expanded;
    this.expanded = this.graph.expand(this).sort((a, b) => {
      return b.total - a.total || a.label.index - b.label.index;
    });
    let start = this.start;
    this.expanded.forEach((child, rank) => {
      const ofWaker = !this.graph.inverted && (this.ofWaker || isWakerSeparator(child.label));
      Object.assign(child, { parent: this, rank, depth: this.depth + 1, start, ofWaker });
      start += child.total;
    });
    return this.expanded;
  }

  get end() {
    return this.start + this.total;
  }

  // Where the part that its children cover ends.
  get childrenEnd() {
    return this.children.length ? this.children[this.children.length - 1].end : this.start;
  }

  // The labels that lead to it from the root.
  get path() {
    const path = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) {
      path.push(box.label.index);
    }
    return path.reverse();
  }

  // Goes down a path, as far as this graph has it.
  follow(path) {
    let box = /** @type {Box} */ (this);
    for (const index of path) {
      const child = box.children.find(({ label }) => label.index === index);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

const isWakerSeparator = (label) => label.kind === "text" && label.name === "--";

// Each item is a stack, with its innermost node in leaves, its weight in weights, and the label of
// its thread in threads, which may be null. Items are in order of thread label and then of node.
class Graph {
  constructor({ tree, items, leaves, weights, threads }, inverted) {
    this.tree = tree;
    this.leaves = leaves;
    this.weights = weights;
    this.threads = threads;
    this.inverted = inverted;
    this.root = new Box(this, ALL, items, inverted ? items.map((item) => leaves[item]) : ROOT);
  }

  expand(box) {
    if (this.inverted) return this.callers(box);
    return box.parent || !this.threads ? this.callees(box) : this.threadBoxes(box);
  }

  threadBoxes({ items }) {
    const boxes = [];
    for (let first = 0, end = 0; first < items.length; first = end) {
      const label = this.threads[items[first]];
      while (end < items.length && this.threads[items[end]] === label) end++;
      boxes.push(new Box(this, this.tree.labels[label], items.subarray(first, end), ROOT));
    }
    return boxes;
  }

  // The place of a box is its node.
  callees({ items, place }) {
    const { tree, leaves } = this;
    const boxes = [];
    for (let first = 0, end = 1; first < items.length; first = end++) {
      if (leaves[items[first]] === place) continue;
      const node = tree.childTowards(place, leaves[items[first]]);
      const isBelow = (leaf) => leaf >= node && leaf < tree.end[node];
      while (end < items.length && isBelow(leaves[items[end]])) end++;
      boxes.push(new Box(this, tree.labels[tree.label[node]], items.subarray(first, end), node));
    }
    return boxes;
  }

  // The place of a box is the next node of each of its stacks, or null past the thread's name.
  callers({ items, place }) {
    const groups = new Map();
    for (let at = 0; place && at < items.length; at++) {
      const node = place[at];
      if (node === ROOT && !this.threads) continue;
      const label = node === ROOT ? this.threads[items[at]] : this.tree.label[node];
      const key = 2 * label + (node === ROOT ? 1 : 0);
      if (!groups.has(key)) groups.set(key, { label, members: [], next: node === ROOT ? null : [] });
      const { members, next } = groups.get(key);
      members.push(items[at]);
      if (next) next.push(this.tree.parent[node]);
    }
    return Array.from(groups.values(), ({ label, members, next }) => {
      return new Box(this, this.tree.labels[label], members, next);
    });
  }
}

// The labels that a search has flagged, and the boxes that hold them.
class Matches {
  constructor(tree, flags) {
    this.flags = flags;
    this.innermost = tree.findFlagged(flags, false);
    this.known = new WeakMap();
  }

  has(box) {
    return Boolean(this.flags[box.label.index]);
  }

  inStack({ leaves, threads }, item) {
    return Boolean(this.innermost[leaves[item]] || (threads && this.flags[threads[item]]));
  }

  // Whether the box or any below it matches.
  within(box) {
    if (!this.known.has(box)) this.known.set(box, this.has(box) || this.below(box));
    return this.known.get(box);
  }

  below({ graph, items, place, parent }) {
    if (!parent) return items.some((item) => this.inStack(graph, item));
    if (!graph.inverted) return items.some((item) => this.innermost[graph.leaves[item]] > place);
    return Boolean(place) && items.some((item, at) => {
      return this.innermost[place[at]] || (graph.threads && this.flags[graph.threads[item]]);
    });
  }

  weightIn(stacks, items) {
    return sumOf(items.filter((item) => this.inStack(stacks, item)), stacks.weights);
  }

  // The next matching box in preorder, going round at the end; null if there is none.
  next(from) {
    let box = from;
    for (let rounds = 0; rounds < 2; ) {
      let next = box.children.find((child) => this.within(child));
      for (; !next && box.parent; box = box.parent) {
        const { rank } = box;
        next = box.parent.children.find((other) => other.rank > rank && this.within(other));
      }
      if (next && this.has(next)) return next;
      if (next) box = next;
      else rounds++;
    }
    return null;
  }

  // The same, backwards.
  previous(from) {
    const lastAmong = (boxes) => [...boxes].reverse().find((box) => this.within(box));
    let box = from;
    for (let rounds = 0; rounds < 2; ) {
      const before = box.parent ? lastAmong(box.parent.children.slice(0, box.rank)) : box;
      if (!box.parent) rounds++;
      box = before || box.parent;
      for (let last = before; last; last = lastAmong(box.children)) box = last;
      if (this.has(box)) return box;
    }
    return null;
  }

  // A heavy matching box near the root, or null.
  first(root) {
    let box = root;
    while (box && !this.has(box)) {
      const { children } = box;
      box = children.find((child) => this.has(child)) || children.find((child) => this.within(child));
    }
    return box || null;
  }
}
