// SPDX-License-Identifier: GPL-2.0-only
// The panel of the chosen function: its callers, its callees, who woke it, and its source.
"use strict";

const PANEL_ROWS = 20;
const CONTEXT_LINES = 4; // as in page_source.c

function callTable(page, id, title, rows) {
  if (!rows.length) return [];
  const rest = rows.slice(PANEL_ROWS);
  const restWeight = rest.reduce((sum, { total }) => sum + total, 0);
  const rowOf = (name, total) => {
    const amount = element("td", "number", figure(total, page.unit));
    return element("tr", "", shareCell(total, page.stacks.total), amount, element("td", "", name));
  };
  const named = ({ label, total }) => {
    return rowOf(isFunction(label) ? page.nameButton(label) : label.name, total);
  };
  const body = element("tbody", "", ...rows.slice(0, PANEL_ROWS).map(named));
  if (rest.length) {
    const more = button("more", `(${count(rest.length)} more)`, () => {
      body.lastChild.remove();
      for (const row of rest) body.append(named(row));
    });
    body.append(rowOf(more, restWeight));
  }
  body.id = id;
  return [element("h3", "", title), element("table", "", body)];
}

function sourceTable(page, source, rows) {
  const byLine = new Map(rows.map((row) => [row.label.line, row]));
  const texts = new Map(source.lines);
  const numbers = new Set();
  for (const line of byLine.keys()) {
    for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++) {
      if (near === line || texts.has(near)) numbers.add(near);
    }
  }
  const cell = (weight) => (weight ? shareCell(weight, page.stacks.total) : element("td", "number"));
  const body = element("tbody", "source");
  for (const line of [...numbers].sort((a, b) => a - b)) {
    const { self, total } = byLine.get(line) || { self: 0, total: 0 };
    const text = element("td", "code", (texts.get(line) || "").split("\t").map(printable).join("\t"));
    const number = element("td", "number line", String(line));
    const skips = body.lastChild && !numbers.has(line - 1);
    body.append(element("tr", skips ? "skips" : "", cell(self), cell(total), number, text));
  }
  return [
    element("h3", "", `Self and total in ${printable(source.path)}`),
    ...(source.problem ? [element("p", "problem", `${source.problem}.`)] : []),
    element("table", "", body),
  ];
}

function sourceTables(page, label) {
  if (!page.profile.lineTree) return [element("p", "faint", "Export with --source to see its lines.")];
  const lines = page.profile.lines(page.stacks, label);
  if (!lines.length) return [element("p", "faint", "It has no source lines.")];
  return page.data.sources.flatMap((source) => {
    const rows = lines.filter((row) => row.label.file === source.path);
    return rows.length ? sourceTable(page, source, rows) : [];
  });
}

function showFunctionPanel(page) {
  const { profile, stacks, focused: label } = page;
  const wakers = callTable(page, "woken-by", "Woken by", profile.wakers(stacks, label));
  const row = page.functions.find((candidate) => candidate.label === label);
  if (!row) {
    const hint = label
      ? `${label.name} has no time in this view.`
      : "Click a function in the graph or the table to see its callers and callees.";
    return byId("panel").replaceChildren(...wakers, element("p", "faint", hint));
  }
  byId("panel").replaceChildren(
    element("h2", "", label.name),
    element("p", "", `Total ${page.amount(row.total)}, self ${page.amount(row.self)}`),
    ...wakers,
    ...callTable(page, "callers", "Callers", profile.callers(stacks, label)),
    ...callTable(page, "callees", "Callees", profile.callees(stacks, label)),
    ...sourceTables(page, label)
  );
}
