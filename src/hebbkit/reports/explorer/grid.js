// Where the map's cells are. Row 0 is at the top, and adjacent units are 1 apart.

import { report } from "table.js";
import { unpackNumbers } from "unpacking.js";

export const { outline, extent } = report.cells;
export const [nRows, nColumns] = report.cells.shape;
export const xs = await unpackNumbers(report.cells.x);
export const ys = await unpackNumbers(report.cells.y);
export const allUnits = [...xs.keys()];

const rowGap = nRows > 1 ? ys[nColumns] : 1;
const sides = outline.map((start, side) => {
  const end = outline[(side + 1) % outline.length];
  return { start, end, dx: start[0] + end[0], dy: start[1] + end[1] }; // It is the step to the next cell.
});

// The one unit whose cell holds a point, or -1.
export function unitAt(x, y) {
  const above = Math.floor(y / rowGap);
  for (let row = Math.max(above, 0); row <= Math.min(above + 1, nRows - 1); row++) {
    const column = Math.round(x - xs[row * nColumns]);
    if (column < 0 || column >= nColumns) continue;
    const unit = row * nColumns + column;
    if (sides.every(({ dx, dy }) => (x - xs[unit]) * dx + (y - ys[unit]) * dy <= 0.5 + 1e-9))
      return unit;
  }
  return -1;
}

const neighbours = sides.map(({ dx, dy }) =>
  Int32Array.from(allUnits, (unit) => unitAt(xs[unit] + dx, ys[unit] + dy)),
);

// The sides of some units' cells that `isBorder(unit, neighbour)` accepts. Off the map is -1.
export function borders(units, isBorder) {
  const segments = { x0: [], y0: [], x1: [], y1: [] };
  sides.forEach(({ start, end }, side) => {
    for (const unit of units) {
      if (!isBorder(unit, neighbours[side][unit])) continue;
      segments.x0.push(xs[unit] + start[0]);
      segments.y0.push(ys[unit] + start[1]);
      segments.x1.push(xs[unit] + end[0]);
      segments.y1.push(ys[unit] + end[1]);
    }
  });
  return segments;
}
