// SPDX-License-Identifier: GPL-2.0-only
// Keeps a browser's script engine and its layout busy.
const root = document.documentElement;
for (let round = 0; round < 100; round++) {
	const table = root.appendChild(document.createElement("table"));
	for (let row = 0; row < 300; row++)
		table.insertRow().insertCell().textContent = JSON.stringify({ round, row });
	document.title = String(table.offsetHeight);
	table.remove();
}
