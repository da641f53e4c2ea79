// The cells of a table of rows.

import { clusterOf, cut, nameOf } from "clusters.js";
import { button, make, swatch } from "dom.js";
import { numbers } from "table.js";
import { count } from "words.js";

export const rowButton = (row, open) =>
  button(count(numbers[row]), () => open(row), { class: "link", title: "Open this row" });

export const clusterCell = (row) =>
  make(
    "td",
    {},
    clusterOf(row) >= 0 && swatch(cut.colours[clusterOf(row)]),
    nameOf(clusterOf(row)),
  );

// A cell that is cut short has the whole of its text as a tooltip.
export function cellOf(column, row) {
  const text = column.text(row);
  const brief = column.brief(row).slice(0, 200);
  const title = text !== brief || text.length > 24 ? text : undefined;
  return make("td", { class: column.values ? "number" : "text", title }, brief);
}
