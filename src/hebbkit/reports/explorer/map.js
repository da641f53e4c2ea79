// The map: its cells in the colours of one layer, with borders, links and the selection on top.

import { cut, nameOf, titleOfCluster } from "clusters.js";
import { css, fromCss, INK, mixed, WHITE } from "colours.js";
import { byId, make } from "dom.js";
import { allUnits, borders, extent, nColumns, nRows, outline, unitAt, xs, ys } from "grid.js";
import { clusterLayer, layerGroups } from "layers.js";
import { LABEL, Plot } from "plots.js";
import { opened } from "row.js";
import { inWords, picked, pickUnits, selection } from "selection.js";
import { briefName, hits, report, units } from "table.js";
import { unpackEach } from "unpacking.js";
import { addView } from "views.js";
import { asLabel, count, counted, shortened } from "words.js";

const TOOLBAR = 34;
const UNLIT = 0.72; // Cells with no selected row are this much paler.
const SEGMENT = { x0: "x0", y0: "y0", x1: "x1", y1: "y1" };
const [left, right, top, bottom] = extent;
const layers = Object.values(layerGroups).flat();
const links = await unpackEach(report.links);
const holder = byId("map");

let layer = clusterLayer;
let drawing;
let cursor = Math.floor(nRows / 2) * nColumns + Math.floor(nColumns / 2);

function describe(unit) {
  if (unit < 0) return [];
  const some = selection.isWholeUnits ? "" : `, ${count(selection.byUnit[unit])} selected`;
  return [
    `Unit ${unit}, in ${titleOfCluster(cut.units[unit])}`,
    counted(hits[unit], "row") + some,
    drawing.describe?.(unit),
  ];
}

const plot = new Plot(
  holder,
  {
    x_range: [left - 0.1, right + 0.1],
    y_range: [bottom + 0.1, top - 0.1],
    x_axis_type: null,
    y_axis_type: null,
    min_border: 0,
    outline_line_color: null,
    toolbar_location: "below",
  },
  {
    hover: (x, y) => describe(unitAt(x, y)),
    click: (x, y, shift) => unitAt(x, y) >= 0 && pickUnits([(cursor = unitAt(x, y))], { shift }),
    lasso: (isInside, shift) =>
      pickUnits(
        allUnits.filter((unit) => isInside(xs[unit], ys[unit])),
        { shift },
      ),
  },
);
const shape = {
  n: outline.length,
  radius: 0.99 * Math.hypot(...outline[0]),
  angle: outline.length === 4 ? Math.PI / 4 : 0,
};
const cells = plot.add(
  "ngon",
  { x: "x", y: "y", fill_color: "colour" },
  { ...shape, line_color: null },
);
const wedges = plot.add(
  "wedge",
  {
    x: "x",
    y: "y",
    radius: "radius",
    start_angle: "start",
    end_angle: "end",
    fill_color: "colour",
  },
  { line_color: null },
);
const ties = plot.add(
  "segment",
  { ...SEGMENT, line_width: "width", line_alpha: "alpha" },
  { line_color: INK },
);
const edges = plot.add("segment", SEGMENT, { line_color: INK, line_width: 1.2, line_cap: "round" });
const halo = plot.add("segment", SEGMENT, {
  line_color: "white",
  line_width: 5,
  line_cap: "round",
});
const frame = plot.add("segment", SEGMENT, {
  line_color: "black",
  line_width: 2.5,
  line_cap: "round",
});
const dots = plot.add(
  "scatter",
  { x: "x", y: "y", size: "size" },
  { fill_color: INK, line_color: "white", line_width: 0.7 },
);
const labels = plot.add("text", { x: "x", y: "y", text: "text" }, LABEL);
const marks = plot.add(
  "scatter",
  { x: "x", y: "y", marker: "marker" },
  { size: 17, fill_color: "white", fill_alpha: 0.85, line_color: "black", line_width: 2 },
);

const at = (chosen) => ({ x: chosen.map((unit) => xs[unit]), y: chosen.map((unit) => ys[unit]) });

function drawLayer() {
  drawing = layer.draw();
  byId("map-title").textContent = layer.title;
  byId("map-key").replaceChildren(...drawing.keys);
  edges.data = borders(
    allUnits,
    (unit, other) => other > unit && cut.units[unit] !== cut.units[other],
  );
  drawSelection();
}

function drawCaption() {
  const marks = selection.isWholeUnits ? "The outline holds" : "The dots are";
  const selected = `${marks} ${shortened(inWords(), 110)}.`;
  byId("map-caption").textContent = selection.exists ? selected : layer.caption;
}

// Whole units are outlined. Where only some of a unit's rows are selected, a dot shows how many.
function drawSelection() {
  const isLit = (unit) => !selection.exists || selection.byUnit[unit] > 0 || picked.units.has(unit);
  const most = selection.byUnit.reduce((a, b) => Math.max(a, b));
  const paleness = (unit) => {
    if (!isLit(unit)) return UNLIT;
    if (!selection.isWholeUnits) return 0.5 * (1 - Math.sqrt(selection.byUnit[unit] / (most || 1)));
    return drawing.fadesEmpty && !hits[unit] ? 0.35 : 0;
  };
  drawCaption();
  const cellWidth = plot.figure.frame_width / (right - left);
  const fills = drawing.colours.map((colour, unit) => mixed(colour, WHITE, paleness(unit)));
  cells.data = { x: xs, y: ys, colour: fills.map(css) };
  const pies = drawing.wedges ?? {
    unit: [],
    x: [],
    y: [],
    radius: [],
    start: [],
    end: [],
    colour: [],
  };
  const faded = (colour, wedge) =>
    isLit(pies.unit[wedge]) ? colour : css(mixed(fromCss(colour), WHITE, UNLIT));
  wedges.data = { ...pies, colour: pies.colour.map(faded) };
  halo.data = frame.data = borders(picked.units, (_, other) => !picked.units.has(other));
  const dotted = selection.isWholeUnits ? [] : allUnits.filter((unit) => selection.byUnit[unit]);
  const [least, largest] = [dotted.length > 50 ? 2 : 7, Math.min(0.7 * cellWidth, 16)];
  dots.data = {
    ...at(dotted),
    size: dotted.map((unit) => Math.max(least, largest * Math.sqrt(selection.byUnit[unit] / most))),
  };
}

function drawLabels() {
  const isShown = layer === clusterLayer && cut.count > 1;
  const places = isShown ? cut.places : [];
  labels.data = {
    x: places.map(([x]) => x),
    y: places.map(([, y]) => y),
    text: places.map((_, own) => asLabel(nameOf(own))),
  };
}

function drawLinks() {
  const shown = byId("links").checked ? [...links.starts.keys()] : [];
  const [starts, ends] = [links.starts, links.ends].map((own) =>
    at(shown.map((link) => own[link])),
  );
  const thickest = Math.min(3, (0.25 * plot.figure.frame_width) / (right - left));
  const strengths = shown.map((link) => links.strengths[link] / 100);
  ties.data = {
    x0: starts.x,
    y0: starts.y,
    x1: ends.x,
    y1: ends.y,
    width: strengths.map((strength) => 0.4 + thickest * strength ** 2),
    alpha: strengths.map((strength) => 0.25 + 0.45 * strength),
  };
}

// A star marks the unit of the row that is open, and a square the keyboard's place.
function drawMarks() {
  const marked = [
    [units[opened] ?? -1, "star"],
    [holder.matches(":focus-visible") ? cursor : -1, "square_dot"],
  ];
  const shown = marked.filter(([unit]) => unit >= 0);
  marks.data = { ...at(shown.map(([unit]) => unit)), marker: shown.map(([, marker]) => marker) };
}

function fit() {
  const { clientWidth, clientHeight } = holder;
  const size = Math.min(
    clientWidth / (right - left + 0.2),
    (clientHeight - TOOLBAR) / (bottom - top + 0.2),
    90,
  );
  const [width, height] = [right - left, bottom - top].map((side) =>
    Math.max(Math.floor(size * (side + 0.2)), 8),
  );
  plot.figure.setv({ frame_width: width, frame_height: height });
}

export function colourBy(chosen) {
  layer = chosen;
  byId("colour-by").value = layers.indexOf(layer);
  drawLayer();
  drawLabels();
}

export const layerOf = (measure) => layers.find(({ feature }) => feature === measure);

holder.onkeydown = (event) => {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[
    event.key
  ];
  if (event.target !== holder || !(step || event.key === "Enter" || event.key === " ")) return;
  event.preventDefault();
  if (!step) return pickUnits([cursor], { shift: event.shiftKey });
  const row = Math.max(0, Math.min(Math.floor(cursor / nColumns) + step[0], nRows - 1));
  cursor = row * nColumns + Math.max(0, Math.min((cursor % nColumns) + step[1], nColumns - 1));
  byId("map-caption").textContent = describe(cursor).filter(Boolean).join(". ");
  drawMarks();
};
holder.onfocus = drawMarks;
holder.onblur = () => {
  drawCaption();
  drawMarks();
};
for (const [label, group] of Object.entries(layerGroups)) {
  const first = layers.indexOf(group[0]);
  const options = group.map(({ title }, own) =>
    make("option", { value: first + own }, shortened(briefName(title), 90)),
  );
  if (group.length) byId("colour-by").append(make("optgroup", { label }, options));
}
byId("colour-by").onchange = ({ target }) => colourBy(layers[target.value]);
byId("links").onchange = drawLinks;
addView("map", ["cut"], drawLayer);
addView("map", ["selection"], drawSelection);
addView("map", ["names"], drawLabels);
addView("map", ["row"], drawMarks);

fit();
await plot.show();
new ResizeObserver(fit).observe(holder);
