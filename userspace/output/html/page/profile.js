// SPDX-License-Identifier: GPL-2.0-only
// The profile that html.c wrote, and the sums over it. Nothing here touches the page.
"use strict";

// These are as in html.c, enum tracedec_verdict and enum tracedec_activity.
const VERDICT_MASK = 7;
const ONE_BUCKET = 1 << 3;
const HAS_GAP = 1 << 4;
const HAS_WAKER = 1 << 5;
const ACTIVITY_SHIFT = 6;
const VERDICTS = ["complete", "recovered", "unchecked", "truncated", "broken"];
const SAMPLE = 0;
const RUNNABLE = 2;

// How each of many things is spread over the buckets of the timeline, as runs of equal buckets.
class TimeSeries {
  constructor() {
    this.firstRun = [0];
    this.starts = [];
    this.lengths = [];
    this.amounts = [];
  }

  addRun(start, length, amount) {
    this.starts.push(start);
    this.lengths.push(length);
    this.amounts.push(amount);
  }

  read(numbers, oneBucket) {
    if (oneBucket) this.addRun(numbers.next(), 1, 1);
    for (let end = 0, code = oneBucket ? 0 : numbers.next(); code; code = numbers.next()) {
      const start = end + ((code - 1) >> 1);
      const length = code % 2 ? 1 : numbers.next();
      this.addRun(start, length, numbers.next());
      end = start + length;
    }
    this.firstRun.push(this.starts.length);
  }

  amountIn(index, from, to) {
    let sum = 0;
    for (let run = this.firstRun[index]; run < this.firstRun[index + 1]; run++) {
      const overlap =
        Math.min(this.starts[run] + this.lengths[run], to) - Math.max(this.starts[run], from);
      if (overlap > 0) sum += overlap * this.amounts[run];
    }
    return sum;
  }

  fractionIn(index, [from, to]) {
    const part = this.amountIn(index, from, to);
    return part && part / this.amountIn(index, 0, Infinity);
  }

  // Shares a weight out among the buckets.
  addTo(buckets, index, weight) {
    const scale = weight / this.amountIn(index, 0, Infinity);
    for (let run = this.firstRun[index]; run < this.firstRun[index + 1]; run++) {
      const end = this.starts[run] + this.lengths[run];
      for (let at = this.starts[run]; at < end; at++) buckets[at] += scale * this.amounts[run];
    }
  }
}

class Profile {
  constructor(data) {
    const numbers = new Numbers(data.entries);
    const size = numbers.next();
    this.tree = new Tree(data.tree);
    this.lineTree = data.line_tree ? new Tree(data.line_tree) : null;
    this.threads = data.threads;
    this.timeline = data.timeline;
    this.size = size;
    this.flags = new Uint16Array(size);
    this.thread = new Uint32Array(size);
    this.threadLabel = new Uint32Array(size);
    this.leaf = new Uint32Array(size);
    this.wakerLeaf = new Uint32Array(size); // where the stack ends when its waker is shown
    this.selfNode = new Uint32Array(size); // the leaf of a sample, or the function that waited
    this.lineLeaf = new Uint32Array(size);
    this.own = new Float64Array(size);
    this.wall = new Float64Array(size);
    this.series = new TimeSeries();
    this.running = new TimeSeries();
    for (let entry = 0; entry < size; entry++) this.readEntry(numbers, entry);
    if (this.timeline) this.threads.forEach(() => this.running.read(numbers, false));
    this.hasWakers = this.flags.some((flags) => flags & HAS_WAKER);
  }

  readEntry(numbers, entry) {
    const flags = (this.flags[entry] = numbers.next());
    this.thread[entry] = numbers.next();
    this.threadLabel[entry] = this.threads[this.thread[entry]].label;
    const continues = this.threadLabel[entry - 1] === this.threadLabel[entry];
    this.wakerLeaf[entry] = (continues ? this.wakerLeaf[entry - 1] : ROOT) + numbers.next();
    this.leaf[entry] = this.wakerLeaf[entry] - (flags & HAS_WAKER ? numbers.next() : 0);
    this.selfNode[entry] = this.leaf[entry];
    for (let up = flags >> ACTIVITY_SHIFT === SAMPLE ? 0 : numbers.next(); up; up--) {
      this.selfNode[entry] = this.tree.parent[this.selfNode[entry]];
    }
    if (this.lineTree) this.lineLeaf[entry] = numbers.next();
    this.own[entry] = numbers.next();
    this.wall[entry] = numbers.next();
    if (this.timeline) this.series.read(numbers, flags & ONE_BUCKET);
  }

  weightOf(entry, time) {
    const activity = this.flags[entry] >> ACTIVITY_SHIFT;
    if (time === "cpu") return activity === SAMPLE ? this.own[entry] : 0;
    if (time === "blocked") return activity > RUNNABLE ? this.own[entry] : 0;
    return time === "wall" || activity === RUNNABLE ? this.wall[entry] : 0;
  }

  // The stacks of a kind of time, in a range of buckets or null, of the threads that are flagged.
  // The weight of each thread is there too, whether it is flagged or not.
  select(time, range, wanted) {
    const weights = new Float64Array(this.size);
    const byThread = new Float64Array(this.threads.length);
    for (let entry = 0; entry < this.size; entry++) {
      let weight = this.weightOf(entry, time);
      if (weight && range) weight *= this.series.fractionIn(entry, range);
      byThread[this.thread[entry]] += weight;
      if (wanted[this.thread[entry]]) weights[entry] = weight;
    }
    const items = nonzero(weights);
    const { tree, leaf: leaves, threadLabel: threads } = this;
    return { tree, items, leaves, weights, threads, byThread, total: sumOf(items, weights) };
  }

  verdicts({ items, weights }) {
    const verdicts = VERDICTS.map((name) => ({ name, weight: 0 }));
    let gaps = 0;
    for (const item of items) {
      verdicts[this.flags[item] & VERDICT_MASK].weight += weights[item];
      if (this.flags[item] & HAS_GAP) gaps += weights[item];
    }
    return { verdicts, gaps };
  }

  // Sums the stacks by the label that labelOf(item) gives, heaviest first. It gives -1 for none.
  sumBy({ items, weights }, labelOf) {
    const sums = new Map();
    for (const item of items) {
      const label = labelOf(item);
      if (label >= 0) sums.set(label, (sums.get(label) || 0) + weights[item]);
    }
    const rows = Array.from(sums, ([label, total]) => ({ label: this.tree.labels[label], total }));
    return rows.sort((a, b) => b.total - a.total || a.label.index - b.label.index);
  }

  // As in a report, recursion is folded: the outermost call has the caller.
  callers(stacks, label) {
    const { tree } = this;
    const outermost = tree.findFlagged(tree.flagsOf(label), true);
    return this.sumBy(stacks, (item) => {
      const caller = tree.parent[outermost[this.leaf[item]]];
      return caller === ROOT ? -1 : tree.label[caller];
    });
  }

  // And the innermost call has the callee.
  callees(stacks, label) {
    const { tree } = this;
    const innermost = tree.findFlagged(tree.flagsOf(label), false);
    return this.sumBy(stacks, (item) => {
      const node = innermost[this.leaf[item]];
      const calls = node !== ROOT && node !== this.leaf[item];
      return calls ? tree.label[tree.childTowards(node, this.leaf[item])] : -1;
    });
  }

  // Who ended the waits whose stacks hold a label, or all waits.
  wakers(stacks, label) {
    const found = label && this.tree.findFlagged(this.tree.flagsOf(label), true);
    return this.sumBy(stacks, (item) => {
      const counts = this.flags[item] & HAS_WAKER && (!found || found[this.leaf[item]]);
      return counts ? this.tree.label[this.wakerLeaf[item]] : -1;
    });
  }

  // The source lines of a function that have any weight.
  lines({ items, weights }, { name, module }) {
    return this.lineTree.sumLabels(items, this.lineLeaf, weights).filter(({ label, total }) => {
      return total && label.file && label.name === name && label.module === module;
    });
  }

  // The weight in each bucket.
  overTime(time, wanted) {
    const buckets = new Float64Array(this.timeline.buckets);
    for (let entry = 0; entry < this.size; entry++) {
      const weight = wanted[this.thread[entry]] && this.weightOf(entry, time);
      if (weight) this.series.addTo(buckets, entry, weight);
    }
    return buckets;
  }

  entriesOf(thread) {
    if (!this.byThread) {
      this.byThread = this.threads.map(() => []);
      this.thread.forEach((owner, entry) => this.byThread[owner].push(entry));
    }
    return this.byThread[thread];
  }

  // The microseconds in each bucket for which some threads were running, runnable and blocked.
  // Without context switches, samples stand for running time.
  states(threads) {
    const states = [0, 1, 2].map(() => new Float32Array(this.timeline.buckets));
    for (const thread of threads) {
      const running = this.running.amountIn(thread, 0, Infinity);
      if (running) this.running.addTo(states[0], thread, running);
      for (const entry of this.entriesOf(thread)) {
        const state = Math.min(Math.max((this.flags[entry] >> ACTIVITY_SHIFT) - 1, 0), 2);
        const weight = this.wall[entry] || (state ? 0 : this.timeline.width_us * this.own[entry]);
        if (weight && (state || !running)) this.series.addTo(states[state], entry, weight);
      }
    }
    return states;
  }

  // Each process with its threads. A thread that was renamed has several members.
  processes() {
    const group = (members, id, nameOf) => {
      const groups = new Map();
      for (const index of members) {
        const thread = this.threads[index];
        const key = thread[id] > 0 ? `${id}${thread[id]}` : `${id}:${nameOf(thread)}`;
        if (!groups.has(key)) groups.set(key, { key, members: [] });
        groups.get(key).text = nameOf(thread) + (thread[id] > 0 ? ` (${thread[id]})` : "");
        groups.get(key).members.push(index);
      }
      return [...groups.values()];
    };
    const threadName = (thread) => this.tree.labels[thread.label].name;
    return group(this.threads.keys(), "pid", (thread) => printable(thread.process)).map((process) => {
      return { ...process, threads: group(process.members, "tid", threadName) };
    });
  }
}
