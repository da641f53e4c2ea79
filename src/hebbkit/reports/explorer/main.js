// Starts the explorer, and joins the bar at its top to the selection.

import "comparison.js";
import { byId } from "dom.js";
import { downloadRows, downloadUnits } from "downloads.js";
import "filters.js";
import { listedRows } from "list.js";
import { quantities } from "measures.js";
import { savePicture } from "pictures.js";
import "points.js";
import { openRow } from "row.js";
import { clearSelection, inWords, pickRows, pickUnits, selection } from "selection.js";
import { unusual } from "table.js";
import { addView, changed } from "views.js";

function clear() {
  byId("filters").replaceChildren();
  if (byId("search")) byId("search").value = "";
  clearSelection();
}

function onClick(selector, listener) {
  for (const element of document.querySelectorAll(selector))
    element.onclick = (event) => listener(element, event);
}

onClick("#clear", clear);
onClick("#download-rows", () => downloadRows(listedRows()));
onClick("#download-units", () => {
  downloadUnits();
  byId("extract").hidden = false;
  byId("extract-more").hidden = selection.isWholeUnits;
});
onClick("#select-unusual", (_, { shiftKey }) =>
  pickRows(unusual, { shift: shiftKey, label: "the most unusual", first: unusual }),
);
onClick("[data-row]", ({ dataset }) => openRow(Number(dataset.row)));
onClick("[data-unit]", ({ dataset }, { shiftKey }) =>
  pickUnits([Number(dataset.unit)], { shift: shiftKey }),
);
onClick(".save", (element) => savePicture(element.closest("figure")));
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  if (event.key === "Escape" && !isTyping) clear();
  if (event.key === "/" && !isTyping && byId("search")) {
    event.preventDefault();
    byId("search").select();
  }
});

for (const measure of quantities) measure.overall; // The first selection is then as quick as any.
addView("selected", ["selection"], () => {
  byId("selected").textContent = byId("selected").title = inWords();
  byId("clear").disabled = !selection.exists && !byId("filters").children.length;
});
changed();
document.body.removeAttribute("aria-busy");
