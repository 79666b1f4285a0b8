// SPDX-License-Identifier: GPL-2.0-only
// The profile that html.c wrote, and the sums over it. Nothing here touches the page.
"use strict";

// In the order of enum tracedec_code and the kinds that labels.h adds to it.
const KINDS = ["native", "kernel", "jit", "emulated", "text", "incomplete", "thread", "gap"];
const ROOT = 0;

// Shows control characters and those that reorder text as escapes, as the terminal views do.
function printable(text) {
  return text.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

// One tree of all stacks, in typed arrays. A node's number is higher than its parent's.
class Profile {
  constructor(data) {
    this.labels = data.labels.map(([name, module, kind], index) => ({
      index,
      name: printable(name),
      module: printable(module),
      kind: KINDS[kind],
    }));
    this.entries = data.entries;
    this.size = data.nodes.length / 2 + 1;
    for (const column of ["parent", "label", "child", "sibling"]) {
      this[column] = new Uint32Array(this.size);
    }
    for (let node = this.size - 1; node > ROOT; node--) {
      const parent = node - data.nodes[2 * node - 2];
      this.parent[node] = parent;
      this.label[node] = data.nodes[2 * node - 1];
      this.sibling[node] = this.child[parent];
      this.child[parent] = node;
    }
  }

  // Self and total weights by node, of the entries whose thread is wanted.
  sum(weights, wanted, withWakers) {
    const self = new Float64Array(this.size);
    weights.forEach((weight, index) => {
      const at = 3 * index;
      if (wanted[this.entries[at]]) {
        self[(withWakers && this.entries[at + 2]) || this.entries[at + 1]] += weight;
      }
    });
    const total = self.slice();
    for (let node = this.size - 1; node > ROOT; node--) total[this.parent[node]] += total[node];
    return { self, total };
  }

  // The rows of the function table. A function that recurses counts once for each stack.
  functions({ self, total }) {
    const rows = this.labels.map((label) => ({ label, self: 0, total: 0 }));
    const active = new Uint32Array(rows.length);
    let node = this.child[ROOT];
    while (node !== ROOT) {
      const row = rows[this.label[node]];
      row.self += self[node];
      if (!active[this.label[node]]++) row.total += total[node];
      let next = total[node] ? this.child[node] : ROOT;
      for (; next === ROOT && node !== ROOT; node = this.parent[node]) {
        active[this.label[node]]--;
        next = this.sibling[node];
      }
      node = next;
    }
    return rows.filter(({ label, total }) => total && !["incomplete", "thread"].includes(label.kind));
  }

  // The weight of the stacks that hold a matching label.
  matched({ total }, matches) {
    const covered = new Uint8Array(this.size);
    let weight = 0;
    for (let node = 1; node < this.size; node++) {
      covered[node] = covered[this.parent[node]];
      if (!covered[node] && matches[this.label[node]]) {
        covered[node] = 1;
        weight += total[node];
      }
    }
    return weight;
  }

  // The outermost box of the graph: callers above callees, or the reverse.
  graph(sums, inverted) {
    const all = { name: "all", module: "", kind: "text" };
    const total = sums.total[ROOT];
    if (!inverted) return new Box(all, total, () => this.callees(sums, ROOT));
    const leaves = [];
    sums.self.forEach((weight, node) => weight && leaves.push(node, weight));
    return new Box(all, total, () => this.callers(leaves));
  }

  callees(sums, parent) {
    const boxes = [];
    for (let next = this.child[parent]; next !== ROOT; next = this.sibling[next]) {
      const node = next;
      if (!sums.total[node]) continue;
      const label = this.labels[this.label[node]];
      boxes.push(new Box(label, sums.total[node], () => this.callees(sums, node)));
    }
    return boxes;
  }

  // Takes stacks as pairs of a node and a weight, groups them by label, and moves each one up.
  callers(stacks) {
    const groups = new Map();
    for (let at = 0; at < stacks.length; at += 2) {
      const node = stacks[at];
      let group = groups.get(this.label[node]);
      if (!group) groups.set(this.label[node], (group = { total: 0, above: [] }));
      group.total += stacks[at + 1];
      if (this.parent[node] !== ROOT) group.above.push(this.parent[node], stacks[at + 1]);
    }
    return Array.from(groups, ([label, { total, above }]) => {
      return new Box(this.labels[label], total, () => this.callers(above));
    });
  }
}

// A box of the graph. Its children are made when they are first needed, so a graph costs what is
// on the screen and not what is in the profile.
class Box {
  constructor(label, total, expand) {
    this.label = label;
    this.total = total;
    this.expand = expand;
    this.expanded = null;
    this.parent = null;
    this.rank = 0;
    this.depth = 0;
    this.start = 0;
  }

  // Heaviest first, so that those too narrow to draw lie together at the end.
  get children() {
    if (this.expanded) return this.expanded;
    this.expanded = this.expand().sort((a, b) => {
      return b.total - a.total || a.label.index - b.label.index;
    });
    this.expand = null;
    let start = this.start;
    this.expanded.forEach((child, rank) => {
      Object.assign(child, { parent: this, rank, depth: this.depth + 1, start });
      start += child.total;
    });
    return this.expanded;
  }

  get end() {
    return this.start + this.total;
  }

  // Where the part that its children cover ends.
  get childrenEnd() {
    return this.children.at(-1)?.end ?? this.start;
  }
}
