// SPDX-License-Identifier: GPL-2.0-only
// Reads what page_data.c writes: lists of numbers, and trees of stacks.
"use strict";

// In the order of enum tracedec_code and the kinds that labels.h adds to it.
const KINDS = ["native", "kernel", "jit", "emulated", "text", "incomplete", "thread", "gap"];
const ROOT = 0;

const BASE = 31;
const ZERO_DIGIT = "=".charCodeAt(0);
const ZERO_LAST_DIGIT = "]".charCodeAt(0);

class Numbers {
  constructor(text) {
    this.text = text;
    this.at = 0;
  }

  next() {
    let value = 0;
    let scale = 1;
    let code = this.text.charCodeAt(this.at++);
    for (; code < ZERO_LAST_DIGIT; code = this.text.charCodeAt(this.at++)) {
      value += (code - ZERO_DIGIT) * scale;
      scale *= BASE;
    }
    return value + (code - ZERO_LAST_DIGIT) * scale;
  }
}

// Nodes are in preorder: those below a node follow it, up to its end.
class Tree {
  constructor(data) {
    this.labels = data.labels.map(([name, module, kind, file, line], index) => {
      return { index, name: printable(name), module: printable(module), kind: KINDS[kind], file, line };
    });
    const numbers = new Numbers(data.nodes);
    this.size = numbers.next();
    this.parent = new Uint32Array(this.size);
    this.label = new Uint32Array(this.size);
    this.depth = new Uint32Array(this.size);
    this.end = new Uint32Array(this.size).fill(this.size);
    for (let node = 1; node < this.size; node++) {
      let parent = node - 1;
      for (let levels = numbers.next(); levels; levels--) {
        this.end[parent] = node;
        parent = this.parent[parent];
      }
      this.parent[node] = parent;
      this.label[node] = numbers.next();
      this.depth[node] = this.depth[parent] + 1;
    }
  }

  // Self and total weights by label. A function that recurses counts once for each stack.
  sumLabels(items, leaves, weights, selfNodes = leaves) {
    const below = new Float64Array(this.size);
    const rows = this.labels.map((label) => ({ label, self: 0, total: 0 }));
    const countedUntil = new Uint32Array(rows.length);
    for (const item of items) below[leaves[item]] += weights[item];
    for (const item of items) rows[this.label[selfNodes[item]]].self += weights[item];
    for (let node = this.size - 1; node > ROOT; node--) below[this.parent[node]] += below[node];
    for (let node = 1; node < this.size; node++) {
      if (node < countedUntil[this.label[node]]) continue;
      countedUntil[this.label[node]] = this.end[node];
      rows[this.label[node]].total += below[node];
    }
    return rows;
  }

  // For each node, the outermost or the innermost node of its stack whose label is flagged, or ROOT.
  findFlagged(flags, outermost) {
    const found = new Uint32Array(this.size);
    for (let node = 1; node < this.size; node++) {
      const above = found[this.parent[node]];
      found[node] = flags[this.label[node]] && !(outermost && above) ? node : above;
    }
    return found;
  }

  // The child of an ancestor that leads to a node.
  childTowards(ancestor, node) {
    while (this.parent[node] !== ancestor) node = this.parent[node];
    return node;
  }

  flagsOf(label) {
    const flags = new Uint8Array(this.labels.length);
    flags[label.index] = 1;
    return flags;
  }
}

// The indexes at which a list is not zero.
function nonzero(values) {
  const indexes = new Uint32Array(values.length);
  let size = 0;
  for (let at = 0; at < values.length; at++) if (values[at]) indexes[size++] = at;
  return indexes.subarray(0, size);
}

function sumOf(items, weights) {
  let sum = 0;
  for (let at = 0; at < items.length; at++) sum += weights[items[at]];
  return sum;
}

const isFunction = (label) => !["incomplete", "thread"].includes(label.kind);
